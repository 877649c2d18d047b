#include "query/keys.h"

#include <inttypes.h>
#include <xxhash.h>

#include "model/names.h"

const struct key_info key_infos[KEY_LIMIT] = {
    [KEY_FUNCTION] = {"function", DOMAIN_CODE,
                      "a name, with or without parameters; or MODULE+0xSTART",
                      COLUMN_LIST(COLUMN_FUNCTION, COLUMN_MODULE),
                      COLUMN_LIST(COLUMN_FUNCTION, COLUMN_MODULE), COLUMN_FUNCTION},
    [KEY_LINE] = {"line", DOMAIN_CODE, "FILE:LINE, or a line's number",
                  COLUMN_LIST(COLUMN_FUNCTION, COLUMN_MODULE, COLUMN_FILE, COLUMN_LINE),
                  COLUMN_LIST(COLUMN_FILE, COLUMN_LINE, COLUMN_FUNCTION), COLUMN_FUNCTION},
    [KEY_FILE] = {"file", DOMAIN_CODE, "a source file's path, or the end of it",
                  COLUMN_LIST(COLUMN_FILE), COLUMN_LIST(COLUMN_FILE), COLUMN_FILE},
    [KEY_MODULE] = {"module", DOMAIN_CODE, "a program's or library's base name or path; [kernel]",
                    COLUMN_LIST(COLUMN_MODULE), COLUMN_LIST(COLUMN_MODULE), COLUMN_MODULE},
    [KEY_THREAD] = {"thread", DOMAIN_THREAD, "a name or a tid",
                    COLUMN_LIST(COLUMN_THREAD, COLUMN_NAME, COLUMN_TID, COLUMN_PID),
                    COLUMN_LIST(COLUMN_TID, COLUMN_NAME), COLUMN_THREAD},
    [KEY_POOL] = {"pool", DOMAIN_THREAD, "NAME/ROUTINE, or either part",
                  COLUMN_LIST(COLUMN_POOL, COLUMN_PID), COLUMN_LIST(COLUMN_PID, COLUMN_POOL),
                  COLUMN_POOL},
    [KEY_PROCESS] = {"process", DOMAIN_THREAD, "a name or a pid",
                     COLUMN_LIST(COLUMN_PROCESS, COLUMN_PID),
                     COLUMN_LIST(COLUMN_PID, COLUMN_PROCESS), COLUMN_PROCESS},
    [KEY_CPU] = {"cpu", DOMAIN_THREAD, "a CPU's number", COLUMN_LIST(COLUMN_CPU),
                 COLUMN_LIST(COLUMN_CPU), COLUMN_CPU},
    [KEY_CORE] = {"core", DOMAIN_THREAD, "a core's number, as lscpu gives it",
                  COLUMN_LIST(COLUMN_CORE), COLUMN_LIST(COLUMN_CORE), COLUMN_CORE},
    [KEY_SOCKET] = {"socket", DOMAIN_THREAD, "a socket's number", COLUMN_LIST(COLUMN_SOCKET),
                    COLUMN_LIST(COLUMN_SOCKET), COLUMN_SOCKET},
    [KEY_OBJECT] = {"object", DOMAIN_WAIT,
                    "a variable, a path, an address, or as the waits view shows it",
                    COLUMN_LIST(COLUMN_KIND, COLUMN_OBJECT),
                    COLUMN_LIST(COLUMN_KIND, COLUMN_OBJECT), COLUMN_OBJECT},
    [KEY_KIND] = {"kind", DOMAIN_WAIT,
                  "mutex, condvar, file, sleep and so on, as the waits view shows it",
                  COLUMN_LIST(COLUMN_KIND), COLUMN_LIST(COLUMN_KIND), COLUMN_KIND},
    [KEY_STACK] = {"stack", DOMAIN_STACK, "only for waits --by; a filter on code matches any frame",
                   COLUMN_LIST(COLUMN_STACK), COLUMN_LIST(COLUMN_STACK), COLUMN_STACK},
};

bool key_set_has_place(const struct key_set *set)
{
    for (uint32_t i = 0; i < set->count; i++) {
        if (key_is_place(set->items[i]))
            return true;
    }
    return false;
}

bool key_set_has(const struct key_set *set, enum key key)
{
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->items[i] == key)
            return true;
    }
    return false;
}

struct key_set key_set_within(const struct key_set *set, unsigned domains)
{
    struct key_set within = {0};
    for (uint32_t i = 0; i < set->count; i++) {
        if (key_infos[set->items[i]].domain & domains)
            within.items[within.count++] = set->items[i];
    }
    return within;
}

static bool has_line(const struct frame *frame)
{
    return *frame->file && frame->line;
}

uint64_t key_identity(enum key key, const struct subject *subject)
{
    const struct frame *frame = subject->frame;
    if (key_infos[key].domain == DOMAIN_CODE && !frame)
        return UINT64_MAX;
    switch (key) {
    case KEY_FUNCTION:
        return frame->function->id;
    case KEY_LINE:
        /* Code without lines stays apart by function. */
        return has_line(frame) ? (uint64_t)frame->file_id << 32 | frame->line : frame->function->id;
    case KEY_FILE:
        return frame->file_id;
    case KEY_MODULE:
        return (uintptr_t)frame->function->module->name;
    case KEY_THREAD:
        return subject->usage->thread->id;
    case KEY_POOL:
        return subject->usage->thread->pool->id;
    case KEY_PROCESS:
        return subject->usage->thread->process;
    case KEY_CPU:
        return subject->usage->cpu;
    case KEY_CORE:
        return subject->usage->core;
    case KEY_SOCKET:
        return subject->usage->socket;
    case KEY_OBJECT:
        return subject->spot ? (uintptr_t)subject->spot->family : subject->wait->object->id;
    case KEY_STACK:
        return subject->wait->stack;
    default:
        return subject->wait->kind;
    }
}

static char *thread_label(const struct thread *thread)
{
    return g_strdup_printf("%s (%u)", thread->name, thread->tid);
}

/* Adds `path` and what follows each of its slashes, each with `suffix`. */
static void add_path_ends(GPtrArray *names, const char *path, const char *suffix)
{
    for (const char *end = path; end && *end;) {
        g_ptr_array_add(names, g_strconcat(end, suffix, NULL));
        end = strchr(end, '/');
        end = end ? end + 1 : NULL;
    }
}

static void add_code_names(GPtrArray *names, enum key key, const struct frame *frame)
{
    if (key == KEY_FUNCTION) {
        g_ptr_array_add(names, g_strdup(frame->function->name));
        g_ptr_array_add(names, g_strdup(frame->function->plain));
    } else if (key == KEY_MODULE) {
        g_ptr_array_add(names, g_strdup(frame->function->module->path));
        g_ptr_array_add(names, g_strdup(frame->function->module->name));
    } else if (key == KEY_FILE) {
        add_path_ends(names, frame->file, "");
    } else if (has_line(frame)) {
        g_autofree char *suffix = g_strdup_printf(":%u", frame->line);
        add_path_ends(names, frame->file, suffix);
        g_ptr_array_add(names, g_strdup(suffix + 1));
    }
}

static void add_thread_names(GPtrArray *names, enum key key, const struct usage *usage)
{
    const struct thread *thread = usage->thread;
    if (key == KEY_THREAD) {
        g_ptr_array_add(names, g_strdup(thread->name));
        g_ptr_array_add(names, g_strdup_printf("%u", thread->tid));
    } else if (key == KEY_PROCESS) {
        g_ptr_array_add(names, g_strdup(thread->process_name));
        g_ptr_array_add(names, g_strdup_printf("%u", thread->pid));
    } else if (key_is_place(key)) {
        uint64_t place = key_identity(key, &(struct subject){.usage = usage});
        if (place != NO_PLACE)
            g_ptr_array_add(names, g_strdup_printf("%" PRIu64, place));
    } else {
        g_ptr_array_add(names, g_strdup(thread->pool->label));
        g_ptr_array_add(names, g_strdup(thread->pool->name));
        if (thread->pool->routine_name)
            g_ptr_array_add(names, g_strdup(thread->pool->routine_name));
    }
}

GPtrArray *key_names(enum key key, const struct subject *subject)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (key_infos[key].domain == DOMAIN_CODE) {
        add_code_names(names, key, subject->frame);
    } else if (key_infos[key].domain == DOMAIN_THREAD) {
        add_thread_names(names, key, subject->usage);
    } else if (subject->spot) {
        g_ptr_array_add(names, g_strdup(subject->spot->family));
        g_ptr_array_add(names, g_strdup(subject->spot->label));
    } else if (key == KEY_KIND) {
        g_ptr_array_add(names, g_strdup(wait_kind_name(subject->wait->kind)));
    } else {
        g_ptr_array_add(names, g_strdup(subject->wait->object->label));
        g_ptr_array_add(names, g_strdup(subject->wait->object->name));
        if (subject->wait->address)
            g_ptr_array_add(names, g_strdup_printf("0x%" PRIx64, subject->wait->object->address));
    }
    return names;
}

char *key_label(enum key key, const struct subject *subject)
{
    const struct frame *frame = subject->frame;
    switch (key) {
    case KEY_LINE:
        if (!has_line(frame))
            return g_strdup(frame->function->label);
        return g_strdup_printf("%s (%s:%u)", frame->function->plain, name_of_file(frame->file),
                               frame->line);
    case KEY_FUNCTION:
        return code_distinct_label(frame->function);
    case KEY_FILE:
        return g_strdup(*frame->file ? frame->file : NO_SOURCE);
    case KEY_MODULE:
        return g_strdup(frame->function->module->name);
    case KEY_THREAD:
        return thread_label(subject->usage->thread);
    case KEY_POOL:
        return g_strdup(subject->usage->thread->pool->label);
    case KEY_PROCESS:
        return g_strdup_printf("%s (%u)", subject->usage->thread->process_name,
                               subject->usage->thread->pid);
    case KEY_CPU:
    case KEY_CORE:
    case KEY_SOCKET:
        if (key_identity(key, subject) == NO_PLACE)
            return g_strdup_printf("unknown %s", key_infos[key].name);
        return g_strdup_printf("%s %" PRIu64, key_infos[key].name, key_identity(key, subject));
    case KEY_OBJECT:
        return g_strdup(subject->spot ? subject->spot->family : subject->wait->object->label);
    default:
        return g_strdup(wait_kind_name(subject->wait->kind));
    }
}

char *key_pattern(enum key key, const struct subject *subject)
{
    if (key == KEY_STACK || (key_infos[key].domain == DOMAIN_CODE && !subject->frame))
        return NULL;
    if (key != KEY_LINE && !key_is_place(key))
        return key_label(key, subject);
    g_autoptr(GPtrArray) names = key_names(key, subject);
    return names->len ? g_strdup(names->pdata[0]) : NULL;
}

static void write_code(enum key key, const struct frame *frame, struct result_table *table,
                       uint32_t row)
{
    if (key == KEY_FUNCTION || key == KEY_LINE)
        table_set_function(table, row, COLUMN_FUNCTION, frame->function);
    if (key != KEY_FILE)
        table_set_text(table, row, COLUMN_MODULE, frame->function->module->name);
    if (key == KEY_FILE || key == KEY_LINE)
        table_set_source(table, row, COLUMN_FILE, frame->file, key == KEY_LINE ? frame->line : 0);
}

static void write_thread(enum key key, const struct subject *subject, struct result_table *table,
                         uint32_t row)
{
    const struct thread *thread = subject->usage->thread;
    if (key_is_place(key)) {
        if (key_identity(key, subject) != NO_PLACE)
            table_set_number(table, row, key_infos[key].name_column, key_identity(key, subject));
        return;
    }
    if (key == KEY_THREAD) {
        table_set_text(table, row, COLUMN_THREAD, table_own(table, thread_label(thread)));
        table_set(table, row, COLUMN_NAME, (struct cell){CELL_TEXT, .text = thread->name});
        table_set_number(table, row, COLUMN_TID, thread->tid);
    }
    if (key != KEY_PROCESS)
        table_set(table, row, COLUMN_POOL, (struct cell){CELL_TEXT, .text = thread->pool->label});
    table_set(table, row, COLUMN_PROCESS, (struct cell){CELL_TEXT, .text = thread->process_name});
    table_set_number(table, row, COLUMN_PID, thread->pid);
}

void key_write(enum key key, const struct subject *subject, struct result_table *table,
               uint32_t row)
{
    if (key_infos[key].domain == DOMAIN_THREAD) {
        write_thread(key, subject, table, row);
    } else if (key == KEY_OBJECT && subject->spot) {
        table_set_text(table, row, COLUMN_OBJECT, subject->spot->family);
    } else if (key == KEY_STACK) {
        table_set(table, row, COLUMN_STACK,
                  (struct cell){CELL_STACK, .number = subject->wait->stack});
    } else if (key_infos[key].domain == DOMAIN_WAIT) {
        const struct object *object = subject->wait->object;
        table_set_text(table, row, COLUMN_KIND, wait_kind_name(subject->wait->kind));
        struct cell cell = {CELL_TEXT, .text = object->label};
        if (key == KEY_OBJECT)
            table_set(table, row, COLUMN_OBJECT, cell);
    } else if (subject->frame) {
        write_code(key, subject->frame, table, row);
    }
}

bool key_is_whole_file(const struct result_table *table, enum column column)
{
    return column == COLUMN_FILE && !table->slots[COLUMN_LINE];
}

uint64_t identity_extend(uint64_t identity, uint64_t more)
{
    return XXH3_64bits_withSeed(&more, sizeof more, identity);
}

void grouping_deinit(struct grouping *grouping)
{
    pair_map_deinit(&grouping->steps);
}

static void describe_row(const struct grouping *grouping, uint32_t number,
                         const struct subject *subject)
{
    struct row *row = table_row(grouping->table, number);
    row->subject = *subject;
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        enum key key = grouping->keys.items[i];
        key_write(key, subject, grouping->table, number);
        row->identity = identity_extend(row->identity, key_identity(key, subject));
    }
}

uint32_t grouping_row(struct grouping *grouping, const struct subject *subject)
{
    /* Each key leads from one numbered step to the next; the last leads to a row, plus one. */
    uint64_t step = 0;
    for (uint32_t i = 0; i < grouping->keys.count; i++) {
        uint64_t from = step;
        uint64_t identity = key_identity(grouping->keys.items[i], subject);
        step = pair_map_get(&grouping->steps, from, identity);
        if (step)
            continue;
        bool is_last = i + 1 == grouping->keys.count;
        step = is_last ? table_add_row(grouping->table) + 1 : grouping->steps.count + 1;
        pair_map_set(&grouping->steps, from, identity, step);
        if (is_last)
            describe_row(grouping, (uint32_t)step - 1, subject);
    }
    return (uint32_t)step - 1;
}
