/* Cache lines and objects, each with who uses which of its bytes: those that threads contend for,
 * and the hottest of all. */
#include "analysis/explain.h"
#include "base/error.h"
#include "model/spots.h"
#include "model/stacks.h"
#include "query/views.h"

enum {
    /* A line or an instruction with fewer stalls than this was hit by chance. */
    NOTABLE_STALLS = 4
};

struct survey {
    const struct run *run;
    bool is_of_sharing;
    struct pair_map rows;        /* these two hold a row, plus one */
    struct pair_map access_rows; /* of the inner table */
    struct pair_map places;
    struct pair_map threads;
    GPtrArray *costliest; /* by row: its spot with the most stalls */
};

static enum cause cause_of(const struct run *run, const struct spot *spot)
{
    return run->account ? run->account->spot_verdicts[spot->id].cause : CAUSE_EFFECTIVE;
}

/* The one that these accesses are shown under, or NULL. */
static const struct spot *spot_of(const struct survey *survey, const struct access_sum *sum)
{
    const struct spot *line = accesses_line(&survey->run->profile->accesses, sum);
    enum cause cause = line ? cause_of(survey->run, line) : CAUSE_EFFECTIVE;
    if (survey->is_of_sharing)
        return cause_is_stall(cause) ? line : NULL;
    bool misses = sum->range && cause_of(survey->run, sum->range) == CAUSE_MEMORY_STALL;
    if (cause != CAUSE_EFFECTIVE || (line && !misses && line->stall_count >= NOTABLE_STALLS))
        return line;
    return sum->range && sum->range->span >= CACHE_LINE_BYTES &&
                   sum->range->stall_count >= NOTABLE_STALLS
               ? sum->range
               : NULL;
}

static uint64_t identity_of(const struct survey *survey, const struct spot *spot)
{
    return spot->address && survey->run->request->keys.count == 0 ? spot->id
                                                                  : (uintptr_t)spot->family;
}

static void add_row(struct survey *survey, const struct spot *spot)
{
    struct result_table *table = survey->run->table;
    struct column_set columns = {0};
    column_set_add(&columns, COLUMN_LIST(COLUMN_STALL, COLUMN_OFFSET, COLUMN_SIZE, COLUMN_WRITE,
                                         COLUMN_THREAD, COLUMN_FIELD, COLUMN_FUNCTION,
                                         COLUMN_MODULE, COLUMN_FILE, COLUMN_LINE, COLUMN_TID,
                                         COLUMN_PID, COLUMN_SAMPLES, COLUMN_ALLOCATION_FUNCTION,
                                         COLUMN_ALLOCATION_FILE, COLUMN_ALLOCATION_LINE));
    struct result_table *accesses = table_create("accesses", &columns);
    accesses->code = table->code;
    uint32_t row = table_add_row(table);
    table_set_table(table, row, COLUMN_ACCESSES, accesses);
    table_row(table, row)->identity = identity_extend(0, identity_of(survey, spot));
    pair_map_set(&survey->rows, identity_of(survey, spot), 0, row + 1);
    g_ptr_array_add(survey->costliest, (void *)spot);
}

static void set_allocation(struct result_table *table, uint32_t row,
                           const struct region_record *block)
{
    const struct frame *maker = block ? stack_user_frame(table->code, block->stack) : NULL;
    if (!maker)
        return;
    table_set_function(table, row, COLUMN_ALLOCATION_FUNCTION, maker->function);
    table_set_source(table, row, COLUMN_ALLOCATION_FILE, maker->file, maker->line);
}

static void add_access(struct survey *survey, uint32_t row, const struct spot *spot,
                       const struct access_sum *sum)
{
    struct result_table *table = table_cell(survey->run->table, row, COLUMN_ACCESSES)->table;
    struct subject subject = {stack_user_frame(table->code, sum->stack),
                              profile_usage(survey->run->profile, sum->usage)};
    uint64_t place =
        pair_map_number(&survey->places, (uint64_t)row << 32 | subject.usage->thread->id,
                        key_identity(KEY_LINE, &subject));
    uint64_t address = spot->address ? sum->address : 0;
    uint32_t inner = (uint32_t)pair_map_get(&survey->access_rows, place, address);
    if (!inner) {
        inner = table_add_row(table) + 1;
        pair_map_set(&survey->access_rows, place, address, inner);
        key_write(KEY_LINE, &subject, table, inner - 1);
        key_write(KEY_THREAD, &subject, table, inner - 1);
    }
    inner--;
    if (address)
        table_set_number(table, inner, COLUMN_OFFSET, address % CACHE_LINE_BYTES);
    set_allocation(table, inner, sum->block);
    if (spots_field(sum))
        table_set_text(table, inner, COLUMN_FIELD, address ? spots_field(sum) : spot->label);
    table_set_number(table, inner, COLUMN_SIZE,
                     MAX(table_number(table, inner, COLUMN_SIZE), sum->size));
    table_set_number(table, inner, COLUMN_WRITE,
                     table_number(table, inner, COLUMN_WRITE) || sum->flags & ACCESS_WRITES);
    table_add_number(table, inner, COLUMN_STALL, sum->stall_ns);
    table_add_number(table, inner, COLUMN_SAMPLES, sum->sample ? sum->count : 0);
}

static void add_sum(struct survey *survey, uint32_t index, const struct spot *spot, uint32_t row)
{
    const struct run *run = survey->run;
    const struct access_sum *sum = accesses_sum(&run->profile->accesses, index);
    add_access(survey, row, spot, sum);
    view_count_once(run->table, row, COLUMN_THREADS, &survey->threads,
                    profile_usage(run->profile, sum->usage)->thread->id);
    if (spot->stall_ns > ((const struct spot *)survey->costliest->pdata[row])->stall_ns)
        survey->costliest->pdata[row] = (void *)spot;
    if (!filter_keeps_access(run->filter, sum, spot))
        return;
    table_add_number(run->table, row, COLUMN_STALL, sum->stall_ns);
    table_add_number(run->table, row, COLUMN_SAMPLES, sum->sample ? sum->count : 0);
    if (run->account)
        table_add_number(run->table, row, COLUMN_LOST,
                         (uint64_t)run->account->stall_costs[index].lost_ns);
}

static void describe_row(const struct survey *survey, uint32_t row)
{
    static const char *const verdicts[CAUSE_LIMIT] = {[CAUSE_FALSE_SHARING] = "false",
                                                      [CAUSE_TRUE_SHARING] = "true",
                                                      [CAUSE_LOCK] = "lock",
                                                      [CAUSE_MEMORY_STALL] = "misses"};
    const struct run *run = survey->run;
    struct result_table *table = run->table;
    const struct spot *spot = survey->costliest->pdata[row];
    bool is_line = identity_of(survey, spot) == spot->id;
    table_set_text(table, row, COLUMN_OBJECT, is_line ? spot->label : spot->family);
    table_set_text(table, row, COLUMN_VERDICT, verdicts[cause_of(run, spot)]);
    if (is_line)
        table_set_number(table, row, COLUMN_ADDRESS, spot->address);
    if (is_line || !spot->address)
        table_set_number(table, row, COLUMN_SPAN, is_line ? CACHE_LINE_BYTES : spot->span);
    if (cause_is_stall(cause_of(run, spot)))
        table_set_text(table, row, COLUMN_ADVICE,
                       table_own(table, explain_fix(run->account, spot)));
    if (spot->shared)
        table_set_text(table, row, COLUMN_MAPPED_FILE, spot->shared->file_name);
    set_allocation(table, row, spot->block);

    struct result_table *accesses = table_cell(table, row, COLUMN_ACCESSES)->table;
    table_sort(accesses, COLUMN_STALL);
    uint32_t hottest = table_row_at(accesses, 0);
    for (const enum column *column =
             COLUMN_LIST(COLUMN_FUNCTION, COLUMN_MODULE, COLUMN_FILE, COLUMN_LINE);
         *column; column++)
        table_set(table, row, *column, *table_cell(accesses, hottest, *column));
}

/* A filter chooses the rows and what their times count, but a row keeps all of its users. */
static void fill_survey(struct survey *survey)
{
    const struct accesses *accesses = &survey->run->profile->accesses;
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        const struct spot *spot = spot_of(survey, accesses_sum(accesses, i));
        if (spot && !pair_map_get(&survey->rows, identity_of(survey, spot), 0) &&
            filter_keeps_access(survey->run->filter, accesses_sum(accesses, i), spot))
            add_row(survey, spot);
    }
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        const struct spot *spot = spot_of(survey, accesses_sum(accesses, i));
        uint64_t row = spot ? pair_map_get(&survey->rows, identity_of(survey, spot), 0) : 0;
        if (row)
            add_sum(survey, i, spot, (uint32_t)row - 1);
    }
    for (uint32_t row = 0; row < survey->run->table->rows->len; row++)
        describe_row(survey, row);
}

static bool fill(const struct run *run, GError **error)
{
    if (filter_has_key(run->filter, KEY_KIND))
        return error_set_usage(error, "memory has no kind; filter it by object, code or thread");
    if (!profile_measures(run->profile, MEASURE_ACCESSES)) {
        table_add_note(run->table, "Accesses to memory were not measured in this recording.");
        return true;
    }
    g_autoptr(GPtrArray) costliest = g_ptr_array_new();
    struct survey survey = {run, run->request->view == &sharing_view, .costliest = costliest};
    fill_survey(&survey);
    pair_map_deinit(&survey.rows);
    pair_map_deinit(&survey.access_rows);
    pair_map_deinit(&survey.places);
    pair_map_deinit(&survey.threads);
    if (run->table->rows->len)
        table_add_note(run->table, "Lost and stalled times are upper bounds: an access takes some "
                                   "time even when its line is in the cache.");
    else if (run->account && run->request->conditions->len == 0)
        table_add_note(run->table, survey.is_of_sharing
                                       ? "No samples show threads contending for a cache line."
                                       : "No memory stands out in the samples.");
    return true;
}

static bool check_keys(const struct key_set *keys, GError **error)
{
    return !key_set_has(keys, KEY_KIND) ||
           error_set_usage(error, "memory is listed by cache line, or with --by object");
}

#define DETAILS                                                                                    \
    COLUMN_LIST(COLUMN_OBJECT, COLUMN_VERDICT, COLUMN_FUNCTION, COLUMN_MODULE, COLUMN_FILE,        \
                COLUMN_LINE, COLUMN_ADDRESS, COLUMN_SPAN, COLUMN_MAPPED_FILE,                      \
                COLUMN_ALLOCATION_FUNCTION, COLUMN_ALLOCATION_FILE, COLUMN_ALLOCATION_LINE,        \
                COLUMN_ADVICE, COLUMN_ACCESSES)

const struct view sharing_view = {
    .name = "sharing",
    .help = "cache lines that threads contend for: false and true sharing",
    .group_domains = DOMAIN_WAIT,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD | DOMAIN_WAIT,
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .figures = COLUMN_LIST(COLUMN_LOST, COLUMN_STALL, COLUMN_SAMPLES, COLUMN_THREADS),
    .details = DETAILS,
    .name_column = COLUMN_OBJECT,
    .sort = COLUMN_LOST,
    .text_limit = 5,
    .check_keys = check_keys,
    .fill = fill,
};

const struct view memory_view = {
    .name = "memory",
    .help = "the cache lines and objects that most time is spent on, shared or not",
    .group_domains = DOMAIN_WAIT,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD | DOMAIN_WAIT,
    .needs = NEEDS_STEPS | NEEDS_ACCOUNT,
    .figures = COLUMN_LIST(COLUMN_STALL, COLUMN_LOST, COLUMN_SAMPLES, COLUMN_THREADS),
    .details = DETAILS,
    .name_column = COLUMN_OBJECT,
    .sort = COLUMN_STALL,
    .text_limit = 8,
    .check_keys = check_keys,
    .fill = fill,
};
