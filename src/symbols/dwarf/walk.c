#include "symbols/dwarf/walk.h"

/* Iterator chains in Rust are inlined a hundred calls deep, with a block or two for each. */
#define MAXIMUM_DEPTH 1000

struct walk {
    entry_visitor *visit;
    void *context;
    bool is_damaged;
};

/* Returns the address of the null entry that ends the children, or NULL if it is not known. */
static uint8_t *walk_children(struct walk *walk, Dwarf_Die *parent, uint32_t parent_state,
                              unsigned depth)
{
    Dwarf_Die entry;
    int status = depth < MAXIMUM_DEPTH ? dwarf_child(parent, &entry) : -1;
    while (status == 0) {
        uint32_t state = parent_state;
        uint8_t *children_end = NULL;
        if (walk->visit(walk->context, &entry, &state))
            children_end = walk_children(walk, &entry, state, depth + 1);
        if (walk->is_damaged)
            return NULL;

        /* Clang leaves out DW_AT_sibling, so dwarf_siblingof would read the children again. */
        Dwarf_Die next = {0};
        if (!children_end) {
            status = dwarf_siblingof(&entry, &next);
            if (status > 0)
                return next.addr;
        } else if (!dwarf_die_addr_die(dwarf_cu_getdwarf(entry.cu), children_end + 1, &next) ||
                   next.cu != entry.cu) {
            return NULL;
        } else if (*(uint8_t *)next.addr == 0) {
            return next.addr;
        }
        entry = next;
    }
    walk->is_damaged = status < 0;
    return NULL;
}

bool walk_entries(Dwarf_Die *root, uint32_t root_state, entry_visitor *visit, void *context)
{
    struct walk walk = {.visit = visit, .context = context};
    walk_children(&walk, root, root_state, 0);
    return !walk.is_damaged;
}
