/* Usage: chase MODE MEGABYTES. Goes through that much memory for half a second of CPU time, by
 * pointers, by indexes or in order. */
#include "workload.h"

enum {
    STEPS_PER_CLOCK_READ = 100000
};

struct node {
    struct node *next;
    uint32_t next_index;
    uint32_t unused[13];
};

static struct node *nodes;
static size_t node_count;
static volatile size_t result;

FRAME static size_t by_pointers(size_t start)
{
    const struct node *node = &nodes[start];
    for (int step = 0; node && step < STEPS_PER_CLOCK_READ; step++)
        node = node->next; /* by_pointers */
    return (size_t)(node - nodes);
}

FRAME static size_t by_indexes(size_t index)
{
    for (int step = 0; step < STEPS_PER_CLOCK_READ; step++)
        index = nodes[index].next_index; /* by_indexes */
    return index;
}

FRAME static size_t in_order(size_t start)
{
    size_t sum = start;
    for (size_t index = 0; index < node_count; index++)
        sum += nodes[index].next_index;
    return sum;
}

/* These constants make one cycle through any power of two. */
static void link_nodes(void)
{
    for (size_t index = 0; index < node_count; index++) {
        nodes[index].next_index = (uint32_t)((index * 1664525 + 1013904223) % node_count);
        nodes[index].next = &nodes[nodes[index].next_index];
    }
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
    node_count = (size_t)(seconds_argument(argv, 2) * (1 << 20)) / sizeof *nodes;
    nodes = calloc(node_count, sizeof *nodes);
    link_nodes();
    size_t (*walk)(size_t) = strcmp(argv[1], "by_pointers") == 0  ? by_pointers
                             : strcmp(argv[1], "by_indexes") == 0 ? by_indexes
                                                                  : in_order;
    for (double start_s = thread_cpu_s(); thread_cpu_s() < start_s + 0.5;)
        result = walk(result);
    free(nodes);
    return 0;
}
