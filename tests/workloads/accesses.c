/* accesses NAME: runs one loop for ever, for a tracer to step through. It is both C and C++. Each
 * round uses the word that it begins with, in a way of its own. */
#include "traced.h"

#ifdef __cplusplus
#include <atomic>
using namespace std;
#else
#include <stdatomic.h>
#endif

struct item {
    struct item *next;
    volatile long count;
    volatile double weight;
    atomic_int users;
    volatile char marks[4];
};

static struct item table[4][4];
static struct item *heap;
static volatile long sink;
static volatile int two = 2;

#define LOOP(name, word, statement)                                                                \
    FRAME static void name(__attribute__((unused)) struct item *items,                             \
                           __attribute__((unused)) int index)                                      \
    {                                                                                              \
        BEGIN(&(word));                                                                            \
        for (;;)                                                                                   \
            (void)(statement);                                                                     \
    }

LOOP(adding_to_global, table[1][1].count, table[1][1].count += 3)
LOOP(reading_through_argument, items->count, sink = items->count)
LOOP(reading_through_global, heap->count, sink = heap->count)
LOOP(reading_element, items[index].count, sink = items[index].count)
LOOP(reading_matrix, table[index][index + 1].count, sink = table[index][index + 1].count)
LOOP(reading_two_hops, items->next->count, sink = items->next->count)
LOOP(adding_floats, items[index].weight, items[index].weight += 1)
LOOP(adding_atomically, items[index].users, items[index].users++)
LOOP(storing_byte, items->marks[index], items->marks[index] = 1)

static int compare(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

FRAME static void sort_some_words(void)
{
    char *words[16];
    for (int i = 0; i < 16; i++)
        require(asprintf(&words[i], "%x", (unsigned)(sink++ * 2654435761U)) > 0, "asprintf");
    qsort(words, 16, sizeof *words, compare);
    for (int i = 0; i < 16; i++)
        free(words[i]);
}

LOOP(using_libc, sink, sort_some_words())

#define OFFER(name)                                                                                \
    if (strcmp(argv[1], #name) == 0)                                                               \
    name(heap, two)

int main(int argc, char **argv)
{
    require(argc == 2, "usage");
    heap = (struct item *)calloc(4, sizeof *heap);
    heap->next = &heap[3];
    OFFER(adding_to_global);
    OFFER(reading_through_argument);
    OFFER(reading_through_global);
    OFFER(reading_element);
    OFFER(reading_matrix);
    OFFER(reading_two_hops);
    OFFER(adding_floats);
    OFFER(adding_atomically);
    OFFER(storing_byte);
    OFFER(using_libc);
    return 1;
}
