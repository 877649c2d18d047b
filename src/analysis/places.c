#include "analysis/places.h"

#include "model/names.h"
#include "model/stacks.h"

enum {
    CALLERS_SHOWN = 4
};

enum sum_kind {
    SUM_LINE,
    SUM_STACK,
    SUM_DETAIL,
    SUM_THREAD,
};

void places_deinit(struct places *places)
{
    g_clear_pointer(&places->list, g_array_unref);
    pair_map_deinit(&places->indexes);
    pair_map_deinit(&places->sums);
}

/* Whether this addition puts `key` in the lead, which `*lead` then holds. */
static bool takes_lead(struct places *places, uint64_t contest, uint64_t key, double weight,
                       double *lead)
{
    uint64_t sum = MAX(pair_map_get(&places->sums, contest, key), 1) + (uint64_t)weight;
    pair_map_set(&places->sums, contest, key, sum);
    bool leads = (double)sum > *lead;
    *lead = MAX(*lead, (double)sum);
    return leads;
}

void places_add(struct places *places, struct visit visit)
{
    if (!places->list)
        places->list = g_array_new(false, true, sizeof(struct place));
    uint64_t number =
        pair_map_number(&places->indexes, visit.frame ? visit.frame->function->id + 1 : 0, 0);
    g_array_set_size(places->list, places->indexes.count);
    struct place *place = &g_array_index(places->list, struct place, number - 1);
    places->weight += visit.weight;
    place->weight += visit.weight;
    place->count += visit.count;
    uint64_t contest = number << 32;
    if (visit.frame && takes_lead(places, contest | SUM_LINE, visit.frame->line, visit.weight,
                                  &place->frame_weight))
        place->frame = visit.frame;
    if (takes_lead(places, contest | SUM_STACK, visit.stack, visit.weight, &place->stack_weight))
        place->stack = visit.stack;
    if (visit.detail && takes_lead(places, contest | SUM_DETAIL, (uintptr_t)visit.detail,
                                   visit.weight, &place->detail_weight))
        place->detail = visit.detail;
    if (visit.thread && !pair_map_get(&places->sums, contest | SUM_THREAD, visit.thread)) {
        pair_map_set(&places->sums, contest | SUM_THREAD, visit.thread, true);
        place->thread_count++;
    }
}

static int compare_places(const void *first_pointer, const void *second_pointer)
{
    const struct place *first = first_pointer;
    const struct place *second = second_pointer;
    return (first->weight < second->weight) - (first->weight > second->weight);
}

void places_sort(struct places *places)
{
    if (places->list)
        g_array_sort(places->list, compare_places);
}

const struct place *places_at(const struct places *places, uint32_t index)
{
    return places->list && index < places->list->len
               ? &g_array_index(places->list, struct place, index)
               : NULL;
}

char *places_callers(const struct code *code, uint32_t stack, const struct frame *frame)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_expand(code, stack, STACK_NONE, frames);
    GString *text = g_string_new(NULL);
    const struct function *last = NULL;
    for (uint32_t depth = 0, count = 0; frame && depth < frames->len && count < CALLERS_SHOWN;
         depth++) {
        const struct function *function = ((const struct frame *)frames->pdata[depth])->function;
        if (last && function != last && function->origin == ORIGIN_USER && function->has_symbol)
            g_string_append_printf(text, "%s%s", count++ ? " < " : "",
                                   name_in_class(function->plain));
        last = last || function == frame->function ? function : NULL;
    }
    return g_string_free(text, false);
}
