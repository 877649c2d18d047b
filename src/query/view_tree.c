/* CPU time and waits from the top down: a row for each path of calls.
 *
 * Keys on threads put levels above the stacks. A key on code says what a node is; by file or
 * module, calls that stay inside one are not shown. */
#include "base/error.h"
#include "query/views.h"

struct tree {
    const struct run *run;
    struct key_set thread_keys;
    enum key code_key;
    struct pair_map children;   /* of a parent and an identity: a row, plus one */
    struct pair_map stack_rows; /* of the row that a stack hangs from, and the stack: likewise */
    GArray *identities;         /* by row */
    GArray *pending;            /* stacks */
};

static uint32_t find_child(struct tree *tree, uint32_t parent, enum key key,
                           const struct subject *subject)
{
    struct result_table *table = tree->run->table;
    uint64_t identity = key_identity(key, subject);
    uint64_t found = pair_map_get(&tree->children, parent, identity);
    if (found)
        return (uint32_t)found - 1;

    uint32_t row = table_add_row(table);
    pair_map_set(&tree->children, parent, identity, row + 1);
    uint64_t code_identity = key == tree->code_key ? identity : UINT64_MAX;
    g_array_append_val(tree->identities, code_identity);
    table_row(table, row)->parent = parent;
    table_row(table, row)->subject = *subject;
    table_row(table, row)->identity =
        identity_extend(parent == NO_ROW ? 0 : table_row(table, parent)->identity, identity);
    table_row(table, row)->label =
        key == KEY_FUNCTION && subject->frame
            ? (struct cell){CELL_FUNCTION, .function = subject->frame->function}
            : (struct cell){CELL_TEXT, .text = table_own(table, key_label(key, subject))};
    table_set(table, row, COLUMN_STACK, (struct cell){CELL_PATH, .number = row});
    for (uint32_t i = 0; i < tree->thread_keys.count; i++) {
        key_write(tree->thread_keys.items[i], subject, table, row);
        if (tree->thread_keys.items[i] == key)
            break;
    }
    if (key == tree->code_key)
        key_write(key, subject, table, row);
    return row;
}

static uint32_t descend_location(struct tree *tree, uint32_t row, const struct location *location,
                                 const struct usage *usage)
{
    bool merges = tree->code_key == KEY_FILE || tree->code_key == KEY_MODULE;
    for (uint32_t i = location->frame_count; i-- > 0;) {
        struct subject subject = {code_frame(&tree->run->profile->code, location->first_frame + i),
                                  usage};
        if (!merges || row == NO_ROW ||
            g_array_index(tree->identities, uint64_t, row) !=
                key_identity(tree->code_key, &subject))
            row = find_child(tree, row, tree->code_key, &subject);
    }
    return row;
}

/* The row of `stack` below `top`. Stacks share their callers, so each is walked only once. */
static uint32_t descend(struct tree *tree, uint32_t top, uint32_t stack, uint32_t outermost,
                        const struct usage *usage)
{
    const struct code *code = &tree->run->profile->code;
    uint64_t known = 0;
    g_array_set_size(tree->pending, 0);
    for (; stack >= outermost && !(known = pair_map_get(&tree->stack_rows, top, stack));
         stack = code_stack(code, stack)->caller)
        g_array_append_val(tree->pending, stack);

    uint32_t row = known ? (uint32_t)known - 1 : top;
    for (uint32_t i = tree->pending->len; i-- > 0;) {
        stack = g_array_index(tree->pending, uint32_t, i);
        row = descend_location(tree, row, code_location(code, code_stack(code, stack)->location),
                               usage);
        pair_map_set(&tree->stack_rows, top, stack, row + 1);
    }
    return row;
}

static uint32_t find_row(struct tree *tree, uint32_t usage_index, uint32_t stack,
                         uint32_t kernel_stack)
{
    struct subject subject = {.usage = profile_usage(tree->run->profile, usage_index)};
    uint32_t row = NO_ROW;
    for (uint32_t i = 0; i < tree->thread_keys.count; i++)
        row = find_child(tree, row, tree->thread_keys.items[i], &subject);
    row = descend(tree, row, stack, STACK_WHOLE + 1, subject.usage);
    return descend(tree, row, kernel_stack, STACK_FIRST_ID, subject.usage);
}

/* A parent's row comes before its children's. */
static void add_up(const struct run *run, uint64_t whole_ns)
{
    struct result_table *table = run->table;
    for (uint32_t row = table->rows->len; row-- > 0;) {
        table_add_number(table, row, COLUMN_SELF, 0);
        table_add_number(table, row, COLUMN_TOTAL, table_number(table, row, COLUMN_SELF));
        if (profile_measures(run->profile, MEASURE_SWITCHES))
            table_add_number(table, row, COLUMN_WAIT, 0);
        uint32_t parent = table_row(table, row)->parent;
        if (parent == NO_ROW)
            continue;
        table_add_number(table, parent, COLUMN_TOTAL, table_number(table, row, COLUMN_TOTAL));
        if (table_number(table, row, COLUMN_WAIT))
            table_add_number(table, parent, COLUMN_WAIT, table_number(table, row, COLUMN_WAIT));
    }
    table_set_shares(table, COLUMN_TOTAL_SHARE, COLUMN_TOTAL, whole_ns);
    table_sort(table, COLUMN_WAIT); /* the order among equal totals */
}

static bool check_keys(const struct key_set *keys, GError **error)
{
    return key_set_within(keys, DOMAIN_CODE).count <= 1 ||
           error_set_usage(error, "a tree is by just one of function, line, file and module");
}

static bool fill_tree(const struct run *run, GError **error G_GNUC_UNUSED)
{
    const struct profile *profile = run->profile;
    struct key_set code_keys = key_set_within(&run->request->keys, DOMAIN_CODE);
    g_autoptr(GArray) identities = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    struct tree tree = {
        .run = run,
        .thread_keys = key_set_within(&run->request->keys, DOMAIN_THREAD),
        .code_key = code_keys.count ? code_keys.items[0] : KEY_FUNCTION,
        .identities = identities,
        .pending = pending,
    };

    uint64_t whole_ns = 0;
    for (uint32_t i = 0; i < profile->samples->len; i++) {
        const struct sample *sample = profile_sample(profile, i);
        if (!filter_keeps_sample(run->filter, sample))
            continue;
        uint32_t row = find_row(&tree, sample->usage, sample->stack, sample->kernel_stack);
        table_add_number(run->table, row, COLUMN_SELF, sample->cpu_ns);
        whole_ns += sample->cpu_ns;
    }
    for (uint32_t i = 0; i < profile->waits->len; i++) {
        const struct wait *wait = profile_wait(profile, i);
        if (wait->sample || !filter_keeps_wait(run->filter, wait))
            continue;
        uint32_t stack = wait->stack > STACK_WHOLE ? wait->stack : profile->code.unknown_stack;
        uint32_t row = find_row(&tree, wait->usage, stack, STACK_NONE);
        table_add_number(run->table, row, COLUMN_WAIT, wait->wait_ns);
    }
    add_up(run, whole_ns);
    pair_map_deinit(&tree.children);
    pair_map_deinit(&tree.stack_rows);
    return true;
}

const struct view tree_view = {
    .name = "tree",
    .title = "top-down",
    .help = "CPU time and waits by path of calls, from the top down",
    .default_keys = "function",
    .group_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .figures = COLUMN_LIST(COLUMN_TOTAL, COLUMN_SELF, COLUMN_WAIT, COLUMN_TOTAL_SHARE),
    .details = COLUMN_LIST(COLUMN_STACK),
    .text_figures = COLUMN_LIST(COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_SELF, COLUMN_WAIT),
    .text_details = COLUMN_LIST(COLUMN_STACK),
    .spare_columns = COLUMN_LIST(COLUMN_TOTAL_SHARE),
    .shows_keys_itself = true,
    .name_column = COLUMN_STACK,
    .sort = COLUMN_TOTAL,
    .text_limit = 50,
    .check_keys = check_keys,
    .fill = fill_tree,
};
