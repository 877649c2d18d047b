#include "query/explore/row_stacks.h"

#include "model/stacks.h"
#include "query/piles.h"

struct search {
    const struct profile *profile;
    const struct result_table *table;
    uint32_t row;
    struct key_set code_keys;
    struct key_set other_keys;
    bool is_of_waits; /* so its code is a wait's site, and not any frame */
    GPtrArray *frames;
    GArray *places; /* by pile */
    struct pair_map piles;
    struct pair_map indexes;
};

struct key_set row_keys(const struct request *request, const struct result_table *table,
                        uint32_t row)
{
    const struct subject *subject = &table_row(table, row)->subject;
    unsigned domains = (subject->usage ? DOMAIN_THREAD : 0) |
                       (subject->frame || subject->wait ? DOMAIN_CODE : 0) |
                       (subject->wait ? DOMAIN_WAIT | DOMAIN_STACK : 0);
    struct key_set keys = key_set_within(&request->keys, domains);
    bool is_tree = table_row(table, row)->label.type != CELL_NULL;
    if (is_tree && !subject->frame) {
        /* It is one of the levels above the stacks, and knows nothing of those below it. */
        uint32_t depth = 0;
        for (; row != NO_ROW; row = table_row(table, row)->parent)
            depth++;
        keys.count = MIN(keys.count, depth);
    } else if (subject->frame && !subject->wait && !key_set_within(&keys, DOMAIN_CODE).count &&
               request->view->name_column) {
        keys.items[keys.count++] = KEY_FUNCTION;
    }
    return keys;
}

static bool is_like(const struct key_set *keys, const struct subject *first,
                    const struct subject *second)
{
    for (uint32_t i = 0; i < keys->count; i++) {
        if (key_identity(keys->items[i], first) != key_identity(keys->items[i], second))
            return false;
    }
    return true;
}

static bool frame_is_of_row(const struct search *search, uint32_t depth, uint32_t row)
{
    return depth < search->frames->len &&
           is_like(&search->code_keys, &table_row(search->table, row)->subject,
                   &(struct subject){.frame = search->frames->pdata[depth]});
}

/* In a tree, the frames from `depth` outwards must be the row and its ancestors. By file or module,
 * one row stands for several frames in succession. */
static bool follows_path(const struct search *search, uint32_t depth)
{
    const struct row *row = table_row(search->table, search->row);
    if (row->label.type == CELL_NULL)
        return true;
    bool merges = search->code_keys.items[0] >= KEY_FILE;
    for (uint32_t number = search->row;
         number != NO_ROW && table_row(search->table, number)->subject.frame;
         number = table_row(search->table, number)->parent) {
        if (!frame_is_of_row(search, depth++, number))
            return false;
        while (merges && frame_is_of_row(search, depth, number))
            depth++;
    }
    return depth == search->frames->len;
}

/* The row of a caller or a callee has only the calls between it and its section's function. */
static bool is_next_to_focus(const struct search *search, uint32_t depth)
{
    const char *relation = cell_text(table_cell(search->table, search->row, COLUMN_RELATION));
    if (!relation)
        return true;
    uint32_t next = strcmp(relation, "caller") == 0 ? depth - 1 : depth + 1;
    return next < search->frames->len &&
           ((const struct frame *)search->frames->pdata[next])->function ==
               table_row(search->table, search->row)->section->function;
}

/* Finds the innermost frame that is the row's code. Stacks that agree from there are one. */
static bool cut_at_row(struct search *search, struct row_stack *found, uint64_t *identity)
{
    stack_expand(&search->profile->code, found->stack, found->kernel_stack, search->frames);
    uint32_t depth = 0;
    while (search->code_keys.count && !search->is_of_waits &&
           !(frame_is_of_row(search, depth, search->row) && follows_path(search, depth) &&
             is_next_to_focus(search, depth))) {
        if (++depth >= search->frames->len)
            return false;
    }
    found->skipped_frames = depth;
    for (uint32_t i = depth; i < search->frames->len; i++) {
        /* The lines inside the row's own function are the source view's business. */
        enum key key = i == depth && !found->wait ? KEY_FUNCTION : KEY_LINE;
        *identity = identity_extend(
            *identity, key_identity(key, &(struct subject){.frame = search->frames->pdata[i]}));
    }
    return true;
}

/* The index of the stack that `found` is part of, which may be new, or NO_ROW if it has none. */
static uint32_t place_stack(struct search *search, struct row_stack *found)
{
    uint32_t pile = pile_number(&search->piles, found->stack, found->kernel_stack, 0,
                                &(struct key_set){0}, NULL);
    if (pile == search->places->len) {
        uint64_t identity = 0;
        uint32_t place = cut_at_row(search, found, &identity)
                             ? pair_map_number(&search->indexes, identity, 0) - 1
                             : NO_ROW;
        g_array_append_val(search->places, place);
    }
    return g_array_index(search->places, uint32_t, pile);
}

static void add_stack(struct search *search, struct row_stacks *stacks, struct row_stack found)
{
    uint32_t index = found.time_ns ? place_stack(search, &found) : NO_ROW;
    if (index == NO_ROW)
        return;
    stacks->whole_ns += found.time_ns;
    if (index == stacks->stacks->len) {
        g_array_append_val(stacks->stacks, found);
        return;
    }
    struct row_stack *sum = &g_array_index(stacks->stacks, struct row_stack, index);
    sum->time_ns += found.time_ns;
    if (found.wait && found.wait->wait_ns > sum->wait->wait_ns)
        sum->wait = found.wait;
}

static void forget_stacks(struct search *search)
{
    pair_map_deinit(&search->indexes);
    pair_map_deinit(&search->piles);
    g_array_set_size(search->places, 0);
}

static int compare_stacks(const void *first_pointer, const void *second_pointer)
{
    const struct row_stack *first = first_pointer;
    const struct row_stack *second = second_pointer;
    return (first->time_ns < second->time_ns) - (first->time_ns > second->time_ns);
}

static void add_samples(struct search *search, const struct filter *filter,
                        struct row_stacks *stacks)
{
    const struct profile *profile = search->profile;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        struct subject subject = {.usage = profile_usage(profile, sample->usage)};
        /* A lock's row has the samples that were spent on the lock. */
        subject.wait =
            search->is_of_waits && sample->wait ? profile_wait(profile, sample->wait - 1) : NULL;
        subject.frame = subject.wait ? subject.wait->site : NULL;
        const struct subject *own = &table_row(search->table, search->row)->subject;
        if ((subject.wait || !search->is_of_waits) && filter_keeps_sample(filter, sample) &&
            is_like(&search->other_keys, own, &subject))
            add_stack(search, stacks,
                      (struct row_stack){sample->cpu_ns, sample->stack, sample->kernel_stack});
    }
}

static void add_waits(struct search *search, const struct filter *filter, struct row_stacks *stacks)
{
    const struct profile *profile = search->profile;
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        struct subject subject = {wait->site, profile_usage(profile, wait->usage), wait};
        if (filter_keeps_wait(filter, wait) &&
            is_like(&search->other_keys, &table_row(search->table, search->row)->subject, &subject))
            add_stack(search, stacks, (struct row_stack){wait->wait_ns, wait->stack, .wait = wait});
    }
}

void row_stacks_find(const struct study *study, const struct request *request,
                     const struct result_table *table, uint32_t row, struct row_stacks *samples,
                     struct row_stacks *waits)
{
    *samples = (struct row_stacks){g_array_new(false, false, sizeof(struct row_stack))};
    *waits = (struct row_stacks){g_array_new(false, false, sizeof(struct row_stack))};
    struct key_set keys = row_keys(request, table, row);
    if (keys.count == 0)
        return;
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint32_t));
    bool is_of_waits = table_row(table, row)->subject.wait;
    struct search search = {study->profile,
                            table,
                            row,
                            key_set_within(&keys, DOMAIN_CODE),
                            is_of_waits ? keys : key_set_within(&keys, DOMAIN_THREAD),
                            is_of_waits,
                            frames,
                            places};
    struct filter *filter = filter_create(study->profile, request->conditions, NULL);
    add_samples(&search, filter, samples);
    forget_stacks(&search);
    add_waits(&search, filter, waits);
    forget_stacks(&search);
    filter_destroy(filter);
    g_array_sort(samples->stacks, compare_stacks);
    g_array_sort(waits->stacks, compare_stacks);
}
