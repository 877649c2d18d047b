#include "query/verdict_columns.h"

#include "analysis/idle_threads.h"
#include "analysis/prediction.h"

static void set_ratio(struct result_table *table, enum column column, double ratio)
{
    table_set(table, 0, column, (struct cell){CELL_SHARE, .share = ratio});
}

static void count_idle_threads(const struct run *run)
{
    const struct profile *profile = run->profile;
    g_autofree uint64_t *idle_ns = idle_threads_find(run->account);
    table_set_number(run->table, 0, COLUMN_IDLE_THREADS, 0);
    table_set_number(run->table, 0, COLUMN_IDLE_WAIT, 0);
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        table_add_number(run->table, 0, COLUMN_IDLE_THREADS, idle_ns[id] > 0);
        table_add_number(run->table, 0, COLUMN_IDLE_WAIT, idle_ns[id]);
    }
}

static char *describe_limit(const struct account *account, const struct forecast *forecast)
{
    switch (forecast->cause) {
    case CAUSE_LOCK:
        if (!forecast->lock)
            return g_strdup("waiting for locks");
        return g_strdup_printf("%s, under which %.0f%% of the work is done", forecast->lock->phrase,
                               100 * MIN(forecast->locked_share, 1));
    case CAUSE_SERIAL:
        return g_strdup("work that runs alone");
    case CAUSE_IMBALANCE:
        return g_strdup("uneven shares of work");
    case CAUSE_IO:
        return g_strdup("waiting for I/O");
    case CAUSE_SLEEP:
        return g_strdup("sleeping");
    default:
        if (strcmp(forecast->limit, "cpus") == 0)
            return g_strdup("the number of CPUs");
        return g_strdup_printf("its number of working threads, %u", account->workers.count);
    }
}

static void add_forecast(const struct run *run)
{
    struct result_table *table = run->table;
    struct forecast forecast = predict_on_cpus(run->account, run->request->cpus);
    table_set_number(table, 0, COLUMN_PREDICTED_CPUS, forecast.cpus);
    if (forecast.elapsed_ns <= 0) {
        table_add_note(table,
                       "There is no prediction for %u CPUs: too much of the time is unknown, or "
                       "was spent waiting for outside requests.",
                       forecast.cpus);
        return;
    }
    table_set_number(table, 0, COLUMN_PREDICTED_ELAPSED, (uint64_t)forecast.elapsed_ns);
    set_ratio(table, COLUMN_PREDICTED_SPEEDUP,
              (double)run->account->elapsed_ns / forecast.elapsed_ns);
    table_set_text(table, 0, COLUMN_PREDICTED_LIMIT, forecast.limit);
    table_set_text(table, 0, COLUMN_PREDICTED_REASON,
                   table_own(table, describe_limit(run->account, &forecast)));
}

void verdict_columns_fill(const struct run *run)
{
    const struct account *account = run->account;
    struct result_table *table = run->table;
    table_set_table(table, 0, COLUMN_CORE_TIME, view_run_inside(run, &causes_view));
    table_set_table(table, 0, COLUMN_FINDINGS, view_run_inside(run, &findings_view));
    uint64_t known_ns = account->elapsed_ns - MIN(run->profile->gap_ns, account->elapsed_ns);
    if (known_ns)
        set_ratio(table, COLUMN_EFFECTIVE_CPUS,
                  account->core_ns[CAUSE_EFFECTIVE] / (double)known_ns);
    table_set_number(table, 0, COLUMN_WORKERS, account->workers.count);
    table_set_number(table, 0, COLUMN_CRITICAL_CPU, account->critical_ns[THREAD_RUNNING]);
    table_set_number(table, 0, COLUMN_CRITICAL_READY, account->critical_ns[THREAD_READY]);
    table_set_number(table, 0, COLUMN_CRITICAL_WAIT, account->critical_ns[THREAD_BLOCKED]);
    for (uint32_t busy = 0; busy <= account->cpus; busy++)
        table_add_number(table, 0, COLUMN_OVERSUBSCRIBED,
                         account->busy_levels[busy].oversubscribed_ns);
    count_idle_threads(run);
    if (run->request->cpus)
        add_forecast(run);
    if (run->request->conditions->len)
        table_add_note(
            table, "Core time and findings are those of the whole program, whatever the filters.");
}
