#include "collect/load.h"

#include <glib.h>
#include <unistd.h>

#include "base/units.h"
#include "collect/idle.h"
#include "collect/quotas.h"

enum {
    /* Each takes about a microsecond to ask. A program that pins its threads has one for a CPU. */
    THREADS_ASKED = 256,
};

struct load {
    struct idle *idle;
    struct quotas *quotas;
    int online_cpus;
    struct cpus allowed; /* as last known */
};

struct load *load_create(void)
{
    struct load *load = g_new(struct load, 1);
    *load = (struct load){
        .idle = idle_create("/proc/stat", monotonic_ns()),
        .quotas = quotas_create("/proc"),
        .online_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN),
    };
    /* A program that ends before it is first measured has inherited these. */
    sched_getaffinity(0, sizeof load->allowed, load->allowed.sets);
    return load;
}

void load_destroy(struct load *load)
{
    quotas_destroy(load->quotas);
    idle_destroy(load->idle);
    g_free(load);
}

static int count_cpus(const struct cpus *cpus)
{
    return CPU_COUNT_S(sizeof *cpus, cpus->sets);
}

static void add_cpus_of_thread(struct cpus *cpus, pid_t tid)
{
    struct cpus own;
    if (tid > 0 && sched_getaffinity(tid, sizeof own, own.sets) == 0)
        CPU_OR_S(sizeof own, cpus->sets, cpus->sets, own.sets);
}

static void add_cpus_of_threads(struct cpus *cpus, pid_t pid, int *threads_left)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *name; threads && *threads_left > 0 && (name = g_dir_read_name(threads));) {
        add_cpus_of_thread(cpus, (pid_t)g_ascii_strtoll(name, NULL, 10));
        --*threads_left;
    }
}

/* A runtime that pins its workers pins the first thread too, so that alone does not tell. */
static void update_allowed_cpus(struct load *load, const pid_t *pids, size_t count)
{
    struct cpus cpus = {0};
    for (size_t i = 0; i < count; i++)
        add_cpus_of_thread(&cpus, pids[i]);
    int threads_left = THREADS_ASKED;
    for (size_t i = 0; i < count && threads_left > 0 && count_cpus(&cpus) < load->online_cpus; i++)
        add_cpus_of_threads(&cpus, pids[i], &threads_left);
    if (count_cpus(&cpus) > 0)
        load->allowed = cpus;
}

struct load_totals load_measure(struct load *load, const pid_t *pids, size_t count)
{
    struct load_totals totals = {0};
    update_allowed_cpus(load, pids, count);
    idle_measure(load->idle, &load->allowed, monotonic_ns(), &totals);
    quotas_measure(load->quotas, pids, count, &totals);
    return totals;
}
