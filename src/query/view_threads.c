/* Each thread's life, split into CPU, ready, waiting and unknown time. */
#include "model/stacks.h"
#include "query/views.h"

/* What the samples of one usage, or one row, say. */
struct testimony {
    uint64_t sampled_ns;
    uint64_t kernel_ns;
    uint64_t spin_ns;
    uint64_t self_ns; /* these two are in the code that the filter names */
    uint64_t total_ns;
    bool ran_code;
};

/* One for each usage. */
static struct testimony *gather_testimony(const struct run *run)
{
    const struct profile *profile = run->profile;
    struct testimony *all = g_new0(struct testimony, profile->usages->len + 1);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct testimony *testimony = &all[sample->usage];
        testimony->sampled_ns += sample->count ? sample->cpu_ns : 0;
        testimony->kernel_ns += sample->in_kernel ? sample->cpu_ns : 0;
        testimony->spin_ns += sample->activity == ACTIVITY_SPIN ? sample->cpu_ns : 0;
        if (!filter_has_code(run->filter) || !filter_keeps_sample(run->filter, sample))
            continue;
        testimony->ran_code = true;
        testimony->total_ns += sample->cpu_ns;
        stack_expand(&profile->code, sample->stack, sample->kernel_stack, frames);
        if (filter_matches_frame(run->filter, frames->pdata[0]))
            testimony->self_ns += sample->cpu_ns;
    }
    for (uint32_t i = 0; filter_has_code(run->filter) && i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        all[wait->usage].ran_code |= filter_keeps_wait(run->filter, wait);
    }
    return all;
}

static void add_usage(const struct run *run, uint32_t row, const struct usage *usage,
                      const struct testimony *testimony)
{
    struct result_table *table = run->table;
    view_add_usage(run, row, usage);
    /* Until split_cpu_time, these hold what was sampled. */
    if (testimony->sampled_ns) {
        table_add_number(table, row, COLUMN_SPIN, testimony->spin_ns);
        table_add_number(table, row, COLUMN_KERNEL, testimony->kernel_ns);
        table_add_number(table, row, COLUMN_USER, testimony->sampled_ns - testimony->kernel_ns);
    }
    if (filter_has_code(run->filter)) {
        table_add_number(table, row, COLUMN_SELF, testimony->self_ns);
        table_add_number(table, row, COLUMN_TOTAL, testimony->total_ns);
    }
}

static void split_cpu_time(struct result_table *table, uint32_t row)
{
    uint64_t kernel_ns = table_number(table, row, COLUMN_KERNEL);
    uint64_t sampled_ns = kernel_ns + table_number(table, row, COLUMN_USER);
    if (!sampled_ns)
        return;
    uint64_t cpu_ns = table_number(table, row, COLUMN_CPU_TIME);
    kernel_ns = (uint64_t)((unsigned __int128)cpu_ns * kernel_ns / sampled_ns);
    unsigned __int128 spin_ns = table_number(table, row, COLUMN_SPIN);
    table_set_number(table, row, COLUMN_SPIN, (uint64_t)(spin_ns * cpu_ns / sampled_ns));
    table_set_number(table, row, COLUMN_KERNEL, kernel_ns);
    table_set_number(table, row, COLUMN_USER, cpu_ns - kernel_ns);
}

static bool fill_threads(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct profile *profile = run->profile;
    g_autofree struct testimony *testimony = gather_testimony(run);
    g_autofree bool *ran_code = g_new0(bool, profile->threads->len);
    for (uint32_t i = 0; i < profile->usages->len; i++)
        ran_code[profile_usage(profile, i)->thread->id] |= testimony[i].ran_code;

    struct grouping grouping = {run->request->keys, run->table};
    struct pair_map members = {0};
    for (uint32_t i = 0; i < profile->usages->len; i++) {
        const struct usage *usage = profile_usage(profile, i);
        if (!filter_keeps_usage(run->filter, i) ||
            (filter_has_code(run->filter) && !ran_code[usage->thread->id]))
            continue;
        uint32_t row = grouping_row(&grouping, &(struct subject){.usage = usage});
        add_usage(run, row, usage, &testimony[i]);
        view_count_once(run->table, row, COLUMN_THREADS, &members, usage->thread->id);
        if (run->account && !key_set_has_place(&grouping.keys) && !filter_has_place(run->filter))
            table_add_number(run->table, row, COLUMN_CRITICAL,
                             run->account->thread_critical_ns[usage->thread->id]);
    }
    for (uint32_t row = 0; row < run->table->rows->len; row++)
        split_cpu_time(run->table, row);
    pair_map_deinit(&members);
    grouping_deinit(&grouping);
    return true;
}

const struct view threads_view = {
    .name = "threads",
    .help = "each thread's CPU, ready and waiting time",
    .default_keys = "thread",
    .group_domains = DOMAIN_THREAD,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .figures =
        COLUMN_LIST(COLUMN_CPU_TIME, COLUMN_USER, COLUMN_KERNEL, COLUMN_SPIN, COLUMN_READY,
                    COLUMN_WAIT, COLUMN_UNKNOWN, COLUMN_LIFETIME, COLUMN_WAIT_COUNT, COLUMN_SAMPLES,
                    COLUMN_SELF, COLUMN_TOTAL, COLUMN_CRITICAL, COLUMN_THREADS),
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .details = COLUMN_LIST(COLUMN_PID, COLUMN_TID, COLUMN_NAME, COLUMN_POOL, COLUMN_PROCESS),
    .text_figures = COLUMN_LIST(COLUMN_CPU_TIME, COLUMN_SELF, COLUMN_TOTAL, COLUMN_KERNEL,
                                COLUMN_SPIN, COLUMN_READY, COLUMN_WAIT, COLUMN_UNKNOWN,
                                COLUMN_LIFETIME, COLUMN_WAIT_COUNT, COLUMN_THREADS),
    .text_details = COLUMN_LIST(COLUMN_POOL),
    .spare_columns = COLUMN_LIST(COLUMN_KERNEL, COLUMN_LIFETIME, COLUMN_WAIT_COUNT, COLUMN_SELF,
                                 COLUMN_POOL, COLUMN_READY),
    .sort = COLUMN_CPU_TIME,
    .text_limit = 25,
    .fill = fill_threads,
};
