#include "query/focus.h"

#include "base/error.h"
#include "model/stacks.h"
#include "query/piles.h"

/* Each function costs a pass over all stacks, and a glob that matches more was not meant to. */
#define FUNCTION_LIMIT 20

struct candidate {
    const struct function *function;
    struct focus_cost cost;
};

struct pile {
    uint32_t stack;
    uint32_t kernel_stack;
    uint64_t cpu_ns;
    uint64_t wait_ns;
};

static void add_to_pile(GArray *piles, struct pair_map *numbers, struct pile more)
{
    uint32_t index =
        pile_number(numbers, more.stack, more.kernel_stack, 0, &(struct key_set){0}, NULL);
    if (index == piles->len) {
        g_array_append_val(piles, more);
        return;
    }
    g_array_index(piles, struct pile, index).cpu_ns += more.cpu_ns;
    g_array_index(piles, struct pile, index).wait_ns += more.wait_ns;
}

static GArray *pile_up(const struct run *run)
{
    const struct profile *profile = run->profile;
    GArray *piles = g_array_new(false, false, sizeof(struct pile));
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (filter_keeps_sample(run->filter, sample))
            add_to_pile(piles, &numbers,
                        (struct pile){sample->stack, sample->kernel_stack, sample->cpu_ns});
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (!wait->sample && filter_keeps_wait(run->filter, wait))
            add_to_pile(piles, &numbers,
                        (struct pile){wait->stack, wait->reason_stack, .wait_ns = wait->wait_ns});
    }
    pair_map_deinit(&numbers);
    return piles;
}

void focus_visit(const struct run *run, void (*on_visit)(void *context, const struct visit *visit),
                 void *context)
{
    g_autoptr(GArray) piles = pile_up(run);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    for (uint32_t i = 0; i < piles->len; i++) {
        const struct pile *pile = &g_array_index(piles, struct pile, i);
        stack_expand(&run->profile->code, pile->stack, pile->kernel_stack, frames);
        on_visit(context, &(struct visit){(const struct frame *const *)frames->pdata, frames->len,
                                          pile->cpu_ns, pile->wait_ns, i + 1});
    }
}

void focus_cost_add(struct focus_cost *cost, const struct visit *visit, bool is_self)
{
    if (cost->last_serial == visit->serial)
        return;
    cost->last_serial = visit->serial;
    cost->self_ns += is_self ? visit->cpu_ns : 0;
    cost->total_ns += visit->cpu_ns;
    cost->wait_ns += visit->wait_ns;
}

uint32_t focus_add_row(const struct run *run, const struct section *section,
                       const struct focus_cost *cost)
{
    struct result_table *table = run->table;
    uint32_t row = table_add_row(table);
    table_row(table, row)->section = section;
    table_set_number(table, row, COLUMN_SELF, cost->self_ns);
    table_set_number(table, row, COLUMN_TOTAL, cost->total_ns);
    if (profile_measures(run->profile, MEASURE_SWITCHES))
        table_set_number(table, row, COLUMN_WAIT, cost->wait_ns);
    if (section->total_ns) {
        struct cell share = {CELL_SHARE,
                             .share = (double)cost->total_ns / (double)section->total_ns};
        table_set(table, row, COLUMN_TOTAL_SHARE, share);
    }
    return row;
}

struct search {
    const struct run *run;
    const struct filter *namer; /* that chooses the function, or NULL */
    focus_test *is_suitable;
    struct candidate *candidates; /* by function */
};

static bool is_candidate(const struct search *search, const struct frame *frame)
{
    const struct filter *filter = search->run->filter;
    const char *module = search->run->request->focus_module;
    if (search->namer)
        return filter_names_function(search->namer, frame) &&
               (!module || strcmp(module, frame->function->module->name) == 0);
    return frame->function->origin != ORIGIN_NONE && filter_matches_frame(filter, frame) &&
           (!search->is_suitable || search->is_suitable(search->run, frame));
}

static void weigh_candidates(void *context, const struct visit *visit)
{
    const struct search *search = context;
    for (uint32_t depth = 0; depth < visit->frame_count; depth++) {
        const struct frame *frame = visit->frames[depth];
        struct candidate *candidate = &search->candidates[frame->function->id];
        if (!candidate->function && is_candidate(search, frame))
            candidate->function = frame->function;
        focus_cost_add(&candidate->cost, visit, depth == 0);
    }
}

static int compare_candidates(const void *first_item, const void *second_item)
{
    const struct focus_cost *first = &((const struct candidate *)first_item)->cost;
    const struct focus_cost *second = &((const struct candidate *)second_item)->cost;
    if (first->self_ns != second->self_ns)
        return first->self_ns < second->self_ns ? 1 : -1;
    return focus_compare_totals(first, second);
}

int focus_compare_totals(const struct focus_cost *first, const struct focus_cost *second)
{
    if (first->total_ns != second->total_ns)
        return first->total_ns < second->total_ns ? 1 : -1;
    return (first->wait_ns < second->wait_ns) - (first->wait_ns > second->wait_ns);
}

static bool is_named(const struct run *run)
{
    return run->request->focus || filter_has_key(run->filter, KEY_FUNCTION);
}

static struct filter *create_namer(const struct run *run)
{
    g_autoptr(GArray) conditions = g_array_new(false, false, sizeof(struct condition));
    struct condition condition = {KEY_FUNCTION, run->request->focus};
    g_array_append_val(conditions, condition);
    return filter_create(run->profile, conditions, NULL);
}

static GArray *find_candidates(const struct run *run, focus_test *is_suitable)
{
    uint32_t count = run->profile->code.functions->len;
    g_autofree struct candidate *all = g_new0(struct candidate, count);
    struct filter *own_namer = run->request->focus ? create_namer(run) : NULL;
    const struct filter *namer = own_namer ?: is_named(run) ? run->filter : NULL;
    focus_visit(run, weigh_candidates, &(struct search){run, namer, is_suitable, all});
    g_clear_pointer(&own_namer, filter_destroy);
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    for (uint32_t id = 0; id < count; id++) {
        if (all[id].function)
            g_array_append_val(candidates, all[id]);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

static void explain_no_choice(const struct run *run, const char *need, GError **error)
{
    g_autoptr(GString) patterns = g_string_new(NULL);
    const GArray *conditions = run->request->conditions;
    for (uint32_t i = 0; i < conditions->len; i++) {
        const struct condition *condition = &g_array_index(conditions, struct condition, i);
        g_string_append_printf(patterns, "%s'%s=%s'", i ? ", " : " and matches ",
                               key_infos[condition->key].name, condition->pattern);
    }
    if (run->request->focus)
        error_set(error, "no sample or wait is in %s%s", run->request->focus, patterns->str);
    else
        error_set(error, "there is no function that has %s%s%s",
                  is_named(run) ? "samples or waits" : need, patterns->str,
                  run->is_for_viewer ? "" : "; `weft report hotspots` lists them");
}

GPtrArray *focus_choose(const struct run *run, focus_test *is_suitable, const char *need,
                        GError **error)
{
    g_autoptr(GArray) candidates = find_candidates(run, is_suitable);
    if (candidates->len == 0) {
        explain_no_choice(run, need, error);
        return NULL;
    }
    uint32_t count = MIN(candidates->len, FUNCTION_LIMIT);
    if (!is_named(run)) {
        count = 1;
        if (!run->is_for_viewer)
            table_add_note(run->table,
                           "This is the hottest function that has %s. "
                           "Choose another with --filter function=NAME.",
                           need);
    } else if (count < candidates->len) {
        table_add_note(run->table, "These are the hottest %u of the %u functions that match.",
                       count, candidates->len);
    }
    run->table->focus = g_array_index(candidates, struct candidate, 0).function;
    GPtrArray *sections = g_ptr_array_new();
    for (uint32_t i = 0; i < count; i++) {
        const struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        struct section section = {candidate->function, "", candidate->cost.self_ns,
                                  candidate->cost.total_ns};
        g_ptr_array_add(sections, table_own(run->table, g_memdup2(&section, sizeof section)));
    }
    return sections;
}
