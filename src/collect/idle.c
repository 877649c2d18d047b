#include "collect/idle.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

#include "base/units.h"

/* The columns of a CPU's line. */
enum {
    COLUMN_IDLE = 3,
    COLUMN_IO_WAIT = 4
};

struct cpu_reading {
    uint64_t number; /* of the last reading that had the CPU, from 1 */
    uint64_t idle_ticks;
};

struct idle {
    char *path;
    uint64_t tick_ns;
    uint64_t read_ns;
    uint64_t readings;
    /* Idle time comes in whole ticks, so an interval may get more than it holds. */
    uint64_t surplus_ns;
    GArray *cpus; /* struct cpu_reading, by number */
};

struct idle *idle_create(const char *path, uint64_t now_ns)
{
    struct idle *idle = g_new(struct idle, 1);
    *idle = (struct idle){
        .path = g_strdup(path),
        .tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK),
        .cpus = g_array_new(false, true, sizeof(struct cpu_reading)),
    };
    idle_measure(idle, &(struct cpus){0}, now_ns, &(struct load_totals){0});
    return idle;
}

void idle_destroy(struct idle *idle)
{
    g_array_unref(idle->cpus);
    g_free(idle->path);
    g_free(idle);
}

static uint64_t parse_idle_ticks(char *columns)
{
    uint64_t idle_ticks = 0;
    for (int column = 0; column <= COLUMN_IO_WAIT; column++) {
        uint64_t ticks = g_ascii_strtoull(columns, &columns, 10);
        idle_ticks += column >= COLUMN_IDLE ? ticks : 0;
    }
    return idle_ticks;
}

/* False unless the previous reading had the CPU too. */
static bool advance_cpu(struct idle *idle, guint cpu, uint64_t idle_ticks, uint64_t *added_ticks)
{
    if (cpu >= idle->cpus->len)
        g_array_set_size(idle->cpus, cpu + 1);
    struct cpu_reading *last = &g_array_index(idle->cpus, struct cpu_reading, cpu);
    bool was_online = last->number && last->number + 1 == idle->readings;
    /* The sum can step back, when time moves from one of its parts to the other. */
    if (was_online)
        idle_ticks = MAX(idle_ticks, last->idle_ticks);
    *added_ticks = idle_ticks - last->idle_ticks;
    *last = (struct cpu_reading){idle->readings, idle_ticks};
    return was_online;
}

void idle_measure(struct idle *idle, const struct cpus *cpus, uint64_t now_ns,
                  struct load_totals *totals)
{
    g_autofree char *text = NULL;
    g_file_get_contents(idle->path, &text, NULL, NULL);
    idle->readings++;
    uint64_t watched_cpus = 0;
    uint64_t idle_ns = idle->surplus_ns;
    /* The first line is the sum of the others. */
    for (char *line = text; line && (line = strstr(line, "\ncpu"));) {
        uint64_t cpu = g_ascii_strtoull(line + strlen("\ncpu"), &line, 10);
        uint64_t added_ticks = 0;
        if (cpu < MOST_CPUS && advance_cpu(idle, cpu, parse_idle_ticks(line), &added_ticks) &&
            CPU_ISSET_S(cpu, sizeof *cpus, cpus->sets)) {
            watched_cpus++;
            idle_ns += added_ticks * idle->tick_ns;
        }
    }
    totals->watched_ns = watched_cpus * (now_ns - idle->read_ns);
    totals->idle_ns = MIN(idle_ns, totals->watched_ns);
    idle->surplus_ns = MIN(idle_ns - totals->idle_ns, watched_cpus * idle->tick_ns);
    idle->read_ns = now_ns;
}
