#include "symbols/accesses/outline.h"

#include "base/order.h"

/* What begins at a byte. */
enum mark {
    MARK_NOTHING,
    MARK_GOES_ON,
    MARK_CALL,
    MARK_LEAVES,
};

static const struct edge *edge_at(const struct outline *outline, guint index)
{
    return &g_array_index(outline->edges, struct edge, index);
}

static int compare_edges(const void *first_pointer, const void *second_pointer)
{
    const struct edge *first = first_pointer;
    const struct edge *second = second_pointer;
    return compare_numbers(first->to, second->to);
}

struct outline *outline_create(const struct listing *code, struct range function)
{
    struct outline *outline = g_new(struct outline, 1);
    *outline = (struct outline){function, g_array_new(false, false, sizeof(struct edge)),
                                g_malloc0(function.end - function.start)};
    for (uint64_t address = function.start; address && address < function.end;) {
        struct operation operation = listing_decode_flow(code, address);
        outline->marks[address - function.start] = operation.kind == OPERATION_CALL ? MARK_CALL
                                                   : operation.may_fall_through     ? MARK_GOES_ON
                                                                                    : MARK_LEAVES;
        struct edge edge = {address, operation.destination};
        if (operation.kind != OPERATION_CALL && edge.to >= function.start && edge.to < function.end)
            g_array_append_val(outline->edges, edge);
        /* What follows bytes that are no instruction cannot be trusted. */
        if (!operation.next)
            outline->function.end = address;
        address = operation.next;
    }
    g_array_sort(outline->edges, compare_edges);
    return outline;
}

void outline_destroy(struct outline *outline)
{
    g_array_unref(outline->edges);
    g_free(outline->marks);
    g_free(outline);
}

static guint first_edge_to(const struct outline *outline, uint64_t address)
{
    return array_count_before(outline->edges, &(struct edge){.to = address}, compare_edges);
}

struct loop outline_loop(const struct outline *outline, uint64_t address)
{
    struct loop best = {0, UINT64_MAX};
    for (guint i = first_edge_to(outline, address + 1); i-- > 0;) {
        const struct edge *edge = edge_at(outline, i);
        if (address - edge->to > best.tail - best.head)
            break;
        if (edge->from >= address && edge->from - edge->to < best.tail - best.head)
            best = (struct loop){edge->to, edge->from};
    }
    return best.head ? best : (struct loop){0};
}

static enum mark mark_at(const struct outline *outline, uint64_t address)
{
    const struct range *function = &outline->function;
    return address >= function->start && address < function->end
               ? outline->marks[address - function->start]
               : MARK_NOTHING;
}

uint64_t outline_above(const struct outline *outline, uint64_t address)
{
    for (uint64_t above = address;
         mark_at(outline, address) && above-- > outline->function.start;) {
        if (mark_at(outline, above))
            return above;
    }
    return 0;
}

uint64_t outline_previous(const struct outline *outline, struct loop loop, uint64_t address)
{
    uint64_t previous = address == loop.head ? 0 : outline_above(outline, address);
    if (mark_at(outline, previous) == MARK_CALL)
        return 0;
    if (mark_at(outline, previous) == MARK_LEAVES)
        previous = 0;
    for (guint i = first_edge_to(outline, address);
         i < outline->edges->len && edge_at(outline, i)->to == address; i++) {
        uint64_t from = edge_at(outline, i)->from;
        if (loop.tail && (from < loop.head || from > loop.tail))
            continue;
        if (previous)
            return 0;
        previous = from;
    }
    return previous;
}
