#include "output/text_table.h"

/* Rows are linked by their number plus one, so that 0 can be "none" and the tree's root. */
struct node {
    uint32_t child_count; /* in the whole table */
    uint32_t first_child; /* these three among the chosen, in the table's order */
    uint32_t last_child;
    uint32_t next_sibling;
    uint32_t depth;
    char *guides; /* what its children's lines begin with */
    bool is_chosen;
};

static uint32_t parent_of(const struct result_table *table, uint32_t node)
{
    return table_row(table, node - 1)->parent + 1;
}

/* Direct recursion that does nothing else takes no line of its own. */
static bool is_repeat(const struct result_table *table, const struct node *nodes, uint32_t node)
{
    uint32_t parent = parent_of(table, node);
    return parent && nodes[parent].child_count == 1 &&
           strcmp(cell_text(&table_row(table, node - 1)->label),
                  cell_text(&table_row(table, parent - 1)->label)) == 0;
}

static void choose_nodes(const struct result_table *table, struct node *nodes)
{
    for (uint32_t node = 1; node <= table->rows->len; node++)
        nodes[parent_of(table, node)].child_count++;
    nodes[0].is_chosen = true;
    uint32_t line_count = 0;
    for (uint32_t position = 0; position < table->order->len; position++) {
        uint32_t node = table_row_at(table, position) + 1;
        bool is_free = nodes[parent_of(table, node)].is_chosen && is_repeat(table, nodes, node);
        if (line_count >= table->limit && !is_free)
            continue;
        for (; !nodes[node].is_chosen; node = parent_of(table, node)) {
            nodes[node].is_chosen = true;
            line_count += !is_repeat(table, nodes, node);
        }
    }
}

static void link_nodes(const struct result_table *table, struct node *nodes)
{
    for (uint32_t position = 0; position < table->order->len; position++) {
        uint32_t node = table_row_at(table, position) + 1;
        struct node *parent = &nodes[parent_of(table, node)];
        if (!nodes[node].is_chosen)
            continue;
        if (parent->last_child)
            nodes[parent->last_child].next_sibling = node;
        else
            parent->first_child = node;
        parent->last_child = node;
    }
}

/* Depth first, without recursion. 0 at the end. */
static uint32_t next_node(const struct result_table *table, const struct node *nodes, uint32_t node)
{
    if (nodes[node].first_child)
        return nodes[node].first_child;
    while (node && !nodes[node].next_sibling)
        node = parent_of(table, node);
    return nodes[node].next_sibling;
}

static void clear_entry(void *entry)
{
    g_free(((struct entry *)entry)->indent);
}

/* Returns the guides of `node`'s own line, and stores those for its children. An only child steps
 * in by one space, so that a long chain of calls stays on the screen. Guides that get too wide
 * start again from the left, behind the depth in brackets. */
static char *place_node(const struct screen *screen, struct node *nodes, uint32_t node,
                        uint32_t parent, uint32_t indent_width)
{
    const char *before = parent ? nodes[parent].guides : "";
    g_autofree char *restart = NULL;
    if (text_width(before) + 2 > indent_width)
        before = restart = g_strdup_printf("[%u] ", nodes[node].depth);
    bool is_last = !nodes[node].next_sibling;
    const char *own = screen_glyph(screen, is_last ? "└ " : "├ ", is_last ? "`-" : "|-");
    const char *below = is_last ? "  " : screen_glyph(screen, "│ ", "| ");
    if (!parent || (is_last && nodes[parent].first_child == node))
        own = below = parent ? " " : "";
    g_autofree char *blank = restart ? g_strnfill(strlen(restart), ' ') : NULL;
    nodes[node].guides = g_strconcat(blank ? blank : before, below, NULL);
    return g_strconcat(before, own, NULL);
}

GArray *text_tree_entries(const struct result_table *table, const struct screen *screen,
                          uint32_t indent_width)
{
    g_autofree struct node *nodes = g_new0(struct node, table->rows->len + 1);
    choose_nodes(table, nodes);
    link_nodes(table, nodes);

    GArray *entries = g_array_new(false, false, sizeof(struct entry));
    g_array_set_clear_func(entries, clear_entry);
    for (uint32_t node = nodes[0].first_child; node; node = next_node(table, nodes, node)) {
        uint32_t parent = parent_of(table, node);
        nodes[node].depth = nodes[parent].depth + 1;
        if (is_repeat(table, nodes, node)) {
            nodes[node].guides = g_strdup(nodes[parent].guides);
        } else {
            struct entry entry = {node - 1, place_node(screen, nodes, node, parent, indent_width)};
            g_array_append_val(entries, entry);
        }
        struct entry *entry = &g_array_index(entries, struct entry, entries->len - 1);
        entry->repeats++;
        entry->self_ns += table_number(table, node - 1, COLUMN_SELF);
    }
    for (uint32_t node = 1; node <= table->rows->len; node++)
        g_free(nodes[node].guides);
    return entries;
}
