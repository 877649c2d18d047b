#include "query/estimates.h"

/* Other programs with this much of the core time could make a finding of a wait. */
#define NOTABLE_LOAD_SHARE 0.1

/* For each column, the measures that make it an estimate. Whatever is polled is also sighted. */
static const uint32_t causes[COLUMN_LIMIT] = {
    [COLUMN_READY] = MEASURE_SIGHTED_WAITS,
    [COLUMN_WAIT] = MEASURE_SIGHTED_WAITS,
    [COLUMN_WAIT_COUNT] = MEASURE_SIGHTED_WAITS,
    [COLUMN_IDLE_WAIT] = MEASURE_SIGHTED_WAITS,
    [COLUMN_LONGEST] = MEASURE_SIGHTED_WAITS,
    [COLUMN_P50] = MEASURE_SIGHTED_WAITS,
    [COLUMN_P90] = MEASURE_SIGHTED_WAITS,
    [COLUMN_P99] = MEASURE_SIGHTED_WAITS,
    [COLUMN_LOST] = MEASURE_SIGHTED_WAITS,
    [COLUMN_SECONDS] = MEASURE_SIGHTED_WAITS,
    [COLUMN_SHARE] = MEASURE_SIGHTED_WAITS,
    [COLUMN_OVERSUBSCRIBED] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CRITICAL] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CRITICAL_CPU] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CRITICAL_READY] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CRITICAL_WAIT] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CORE_TIME] = MEASURE_SIGHTED_WAITS,
    [COLUMN_EFFECTIVE_CPUS] = MEASURE_SIGHTED_WAITS,
    [COLUMN_SPIN] = MEASURE_SIGHTED_WAITS,
    [COLUMN_OVERHEAD] = MEASURE_SIGHTED_WAITS,
    [COLUMN_USER] = MEASURE_SIGHTED_WAITS,
    [COLUMN_KERNEL] = MEASURE_SIGHTED_WAITS,
    [COLUMN_SPEEDUP] = MEASURE_SIGHTED_WAITS,
    [COLUMN_PREDICTED_ELAPSED] = MEASURE_SIGHTED_WAITS,
    [COLUMN_PREDICTED_SPEEDUP] = MEASURE_SIGHTED_WAITS,
    [COLUMN_CPU_TIME] = MEASURE_POLLED_STATES,
    [COLUMN_LIFETIME] = MEASURE_POLLED_STATES,
    [COLUMN_POOR] = MEASURE_POLLED_STATES,
    [COLUMN_OK] = MEASURE_POLLED_STATES,
    [COLUMN_IDEAL] = MEASURE_POLLED_STATES,
    [COLUMN_ELAPSED_SHARE] = MEASURE_POLLED_STATES,
};

bool estimates_include(const struct profile *profile, enum column column)
{
    return profile->run.measures & causes[column];
}

void estimates_mark(struct result_table *table, const struct profile *profile)
{
    for (uint32_t i = 0; i < table->columns.count; i++) {
        if (estimates_include(profile, table->columns.items[i]))
            column_set_add(&table->estimated, COLUMN_LIST(table->columns.items[i]));
    }
}

void estimates_explain(struct result_table *table, const struct profile *profile)
{
    if (table->estimated.count)
        table_add_note(table, "Figures marked " ESTIMATE_MARK " are estimates, since %s.",
                       profile_measures(profile, MEASURE_POLLED_STATES)
                           ? "threads were polled about 100 times a second"
                           : "waits were sampled and wakes not seen");
}

void estimates_check_load(struct result_table *table, const struct account *account)
{
    const struct profile *profile = account->profile;
    double outside_ns =
        account->outside_share * (account_usable_ns(account) - account->core_ns[CAUSE_EFFECTIVE]);
    if (profile_measures(profile, MEASURE_SIGHTED_WAITS) &&
        !profile_measures(profile, MEASURE_POLLED_STATES) &&
        outside_ns > NOTABLE_LOAD_SHARE * account_usable_ns(account))
        table_add_note(table,
                       "Other programs were busy, so waits are overstated: without root, a wait "
                       "lasts until its thread gets a CPU again.");
}
