#include "symbols/symbolizer.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "symbols/answers.h"
#include "symbols/code_index.h"
#include "symbols/debug_search.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/global_name.h"
#include "symbols/dwarf/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

struct symbolizer {
    struct environment environment;
    int fd; /* only to notice the file being overwritten */
    struct elf_file *file;
    struct answers answers;
    GHashTable *readable_names; /* by the address of the name in a symbol table or in `answers` */
    GArray *frames;             /* of the latest result */
    char *plt_name;             /* likewise */

    /* Set on first need. */
    struct elf_file *separate_file;
    struct elf_file *mini_file;
    const struct elf_file *dwarf_file; /* `file`, `separate_file` or NULL */
    struct symbol_table *symbols;
    struct symbol_table *variables;
    struct code_index *code_index;
    char *cache_key; /* NULL when caching would not pay */

    /* Set when the cache first lacks an answer, or data is named. */
    struct debug_info *debug_info;
};

struct symbolizer *symbolizer_create(int fd, const char *path,
                                     const struct symbolizer_options *options, GError **error)
{
    AUTO_CLOSE int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (own_fd < 0) {
        error_set_system(error, errno, "cannot read %s", path);
        return NULL;
    }
    struct elf_file *file = elf_file_from_fd(own_fd, path, error);
    if (!file)
        return NULL;

    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    environment_init(&symbolizer->environment, path, options);
    symbolizer->fd = steal_fd(&own_fd);
    symbolizer->file = file;
    answers_init(&symbolizer->answers);
    symbolizer->readable_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    symbolizer->frames = g_array_new(false, false, sizeof(struct symbol_frame));
    return symbolizer;
}

/* Answers that came with a warning are not kept, so the next recording meets the cause again: it
 * gives the warning too, or finds the cause mended. */
static void save_answers(const struct symbolizer *symbolizer)
{
    if (symbolizer->cache_key && symbolizer->debug_info &&
        !debug_info_used_split_files(symbolizer->debug_info) &&
        !environment_has_warned(&symbolizer->environment))
        answers_save(&symbolizer->answers, symbolizer->environment.options.cache_directory,
                     symbolizer->cache_key);
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    save_answers(symbolizer);
    g_clear_pointer(&symbolizer->debug_info, debug_info_destroy);
    g_clear_pointer(&symbolizer->code_index, code_index_destroy);
    g_clear_pointer(&symbolizer->symbols, symbol_table_destroy);
    g_clear_pointer(&symbolizer->variables, symbol_table_destroy);
    g_free(symbolizer->cache_key);
    elf_file_close(symbolizer->mini_file);
    elf_file_close(symbolizer->separate_file);
    g_free(symbolizer->plt_name);
    g_array_unref(symbolizer->frames);
    g_hash_table_unref(symbolizer->readable_names);
    answers_deinit(&symbolizer->answers);
    elf_file_close(symbolizer->file);
    close_fd(&symbolizer->fd);
    environment_deinit(&symbolizer->environment);
    g_free(symbolizer);
}

static void load_answers(struct symbolizer *symbolizer)
{
    const char *build_id = symbolizer->file->build_id;
    if (!build_id || !symbolizer->dwarf_file || !debug_sections_are_slow(symbolizer->dwarf_file))
        return;
    /* The build id alone will not do: it may cover only the code, and lines can move under it. */
    symbolizer->cache_key =
        g_strdup_printf("%s-%016" PRIx64, build_id, elf_file_stamp(symbolizer->dwarf_file));
    answers_load(&symbolizer->answers, symbolizer->environment.options.cache_directory,
                 symbolizer->cache_key);
}

static struct symbol_table *read_symbols(const struct symbolizer *symbolizer, enum symbol_kind kind)
{
    const struct elf_file *files[] = {symbolizer->file, symbolizer->separate_file,
                                      symbolizer->mini_file};
    return symbol_table_create(files, G_N_ELEMENTS(files), kind);
}

static void find_sources_of_names(struct symbolizer *symbolizer)
{
    const struct elf_file *file = symbolizer->file;
    if (!has_debug_sections(file))
        symbolizer->separate_file = find_debug_file(&symbolizer->environment, file);
    const struct elf_file *fullest = symbolizer->separate_file ?: file;
    if (has_debug_sections(fullest))
        symbolizer->dwarf_file = fullest;
    if (!elf_file_has_section(fullest, ".symtab"))
        symbolizer->mini_file = unpack_mini_debug_file(file);

    symbolizer->symbols = read_symbols(symbolizer, FUNCTION_SYMBOLS);
    symbolizer->code_index = code_index_create(file, symbolizer->symbols);
    load_answers(symbolizer);
}

static bool is_intact(struct symbolizer *symbolizer)
{
    struct stat status;
    if (fstat(symbolizer->fd, &status) == 0 &&
        !elf_file_was_overwritten(symbolizer->file, &status) &&
        !elf_file_was_overwritten_at_path(symbolizer->separate_file))
        return true;
    environment_warn_overwritten(&symbolizer->environment);
    return false;
}

/* Whether questions can be answered. */
static bool prepare(struct symbolizer *symbolizer)
{
    if (!is_intact(symbolizer))
        return false;
    if (!symbolizer->code_index)
        find_sources_of_names(symbolizer);
    return true;
}

static struct debug_info *open_debug_info(struct symbolizer *symbolizer)
{
    if (!symbolizer->debug_info)
        symbolizer->debug_info =
            debug_info_create(&symbolizer->environment, symbolizer->file, symbolizer->dwarf_file,
                              &symbolizer->answers.strings);
    return symbolizer->debug_info;
}

/* The map that covers `address`, which is in `stretch` unless that is empty; or NULL. */
static const struct code_map *find_map(struct symbolizer *symbolizer, const struct stretch *stretch,
                                       uint64_t address)
{
    if (!symbolizer->dwarf_file || stretch->is_plt_entry)
        return NULL;
    bool is_usable = stretch->symbol.size > 0 && stretch->symbol.size <= UINT32_MAX;
    uint64_t start = is_usable ? stretch->symbol.address : address;
    uint32_t size = is_usable ? (uint32_t)stretch->symbol.size : 1;
    const struct code_map *known = answers_find(&symbolizer->answers, start, size);
    if (known)
        return known;

    struct code_map *map = code_map_create(start, size);
    debug_info_describe(open_debug_info(symbolizer), map);
    answers_add(&symbolizer->answers, map);
    return map;
}

static const char *text_of(const struct symbolizer *symbolizer, uint32_t number)
{
    return string_table_get(&symbolizer->answers.strings, number);
}

static const char *readable_name(struct symbolizer *symbolizer, const char *name)
{
    char *readable = name ? g_hash_table_lookup(symbolizer->readable_names, name) : NULL;
    if (name && !readable) {
        g_autofree char *original = without_clone_suffixes(name);
        readable = demangle(symbol_table_public_name(symbolizer->symbols, original));
        g_hash_table_insert(symbolizer->readable_names, (char *)name, readable);
    }
    return readable;
}

static const char *stretch_name(struct symbolizer *symbolizer, const struct stretch *stretch)
{
    const char *name = readable_name(symbolizer, stretch->symbol.name);
    if (!stretch->is_plt_entry)
        return name;
    g_free(symbolizer->plt_name);
    symbolizer->plt_name = g_strconcat(name, "@plt", NULL);
    return symbolizer->plt_name;
}

/* Appends the inlined frames at `address`, and returns the frame of the function around them. */
static struct symbol_frame add_inlined_frames(struct symbolizer *symbolizer,
                                              const struct code_map *map, uint64_t address)
{
    const struct code_line *line =
        &g_array_index(map->lines, struct code_line, code_map_line_at(map, address));
    struct symbol_frame frame = {.file = text_of(symbolizer, line->file), .line = line->line};
    for (const struct code_scope *scope = code_map_scope_at(map, address); scope;) {
        const struct code_scope *caller = code_map_caller(map, scope);
        frame.function = readable_name(symbolizer, text_of(symbolizer, scope->function.name));
        frame.function_file = text_of(symbolizer, scope->function.file);
        frame.function_line = scope->function.line;
        if (caller) {
            frame.inlined = true;
            g_array_append_val(symbolizer->frames, frame);
            frame = (struct symbol_frame){.file = text_of(symbolizer, scope->call_file),
                                          .line = scope->call_line};
        }
        scope = caller;
    }
    return frame;
}

struct symbol symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address)
{
    struct stretch stretch = {0};
    struct symbol_frame outermost = {0};
    g_array_set_size(symbolizer->frames, 0);
    if (prepare(symbolizer)) {
        stretch = code_index_find(symbolizer->code_index, address);
        const struct code_map *map = find_map(symbolizer, &stretch, address);
        if (map)
            outermost = add_inlined_frames(symbolizer, map, address);
        /* DWARF that does not say where a function is defined, such as that of clang's
         * -gline-tables-only, also leaves out its scope. */
        if (stretch.symbol.name && (!outermost.function || outermost.function_line == 0))
            outermost.function = stretch_name(symbolizer, &stretch);
        /* With lines alone a function can also be inlined, and such a frame has no symbol. */
        if (stretch.symbol.name && !outermost.function_file && !outermost.file)
            outermost.identity = symbol_table_identity(symbolizer->symbols, &stretch.symbol);
    }
    g_array_append_val(symbolizer->frames, outermost);
    return (struct symbol){
        .frames = &g_array_index(symbolizer->frames, struct symbol_frame, 0),
        .frame_count = symbolizer->frames->len,
        .code_address = stretch.symbol.address,
        .code_size = stretch.symbol.size,
    };
}

const uint8_t *symbolizer_code(struct symbolizer *symbolizer, uint64_t address, uint64_t size)
{
    if (!is_intact(symbolizer))
        return NULL;
    struct cursor bytes = elf_file_bytes_at(symbolizer->file, address);
    return cursor_bytes(&bytes, size);
}

void symbolizer_lines(struct symbolizer *symbolizer, uint64_t address, uint64_t size,
                      void (*on_line)(void *context, uint64_t address, const char *file,
                                      uint32_t line),
                      void *context)
{
    if (!prepare(symbolizer) || !symbolizer->dwarf_file)
        return;
    const uint64_t end = address + size;
    struct code_line current = {0};
    while (address < end) {
        struct stretch stretch = code_index_find(symbolizer->code_index, address);
        const struct code_map *map = find_map(symbolizer, &stretch, address);
        struct code_line line = {0};
        uint64_t next_address = address + 1;
        if (map) {
            const struct code_line *lines = &g_array_index(map->lines, struct code_line, 0);
            size_t index = code_map_line_at(map, address);
            line = lines[index];
            next_address =
                map->address + (index + 1 < map->lines->len ? lines[index + 1].offset : map->size);
        }
        if (line.file != current.file || line.line != current.line)
            on_line(context, address, text_of(symbolizer, line.file), line.line);
        current = line;
        address = MAX(next_address, address + 1);
    }
}

static struct table_symbol find_variable(struct symbolizer *symbolizer, uint64_t address)
{
    if (!symbolizer->variables)
        symbolizer->variables = read_symbols(symbolizer, VARIABLE_SYMBOLS);
    return symbol_table_find(symbolizer->variables, address);
}

struct data_name symbolizer_name_global(struct symbolizer *symbolizer, uint64_t address,
                                        uint64_t user_address, bool reads_types)
{
    if (!prepare(symbolizer))
        return (struct data_name){0};
    struct table_symbol symbol = find_variable(symbolizer, address);
    if (!symbol.name)
        return (struct data_name){0};
    if (!reads_types || !symbolizer->dwarf_file)
        return global_name_by_symbol(&symbol, address);
    return debug_info_name_global(open_debug_info(symbolizer), &symbol, address, user_address);
}

struct data_name symbolizer_name_through_frame(struct symbolizer *symbolizer,
                                               const struct frame_state *frame,
                                               const struct memory *memory, struct sought_word word)
{
    if (!prepare(symbolizer) || !symbolizer->dwarf_file)
        return (struct data_name){0};
    uint32_t line = symbolizer_resolve(symbolizer, frame->address).frames[0].line;
    g_autoptr(GArray) globals = g_array_new(false, false, sizeof(struct table_symbol));
    for (guint i = 0; frame->globals && i < frame->globals->len; i++) {
        struct table_symbol symbol =
            find_variable(symbolizer, g_array_index(frame->globals, uint64_t, i));
        if (symbol.name)
            g_array_append_val(globals, symbol);
    }
    return debug_info_name_through_frame(open_debug_info(symbolizer), frame, line, globals, memory,
                                         word);
}

const char *symbolizer_callee(struct symbolizer *symbolizer, uint64_t address)
{
    if (!prepare(symbolizer))
        return NULL;
    return readable_name(symbolizer, code_index_callee(symbolizer->code_index, address + 1));
}

char *symbolizer_take_warning(struct symbolizer *symbolizer)
{
    return g_queue_pop_head(&symbolizer->environment.warnings);
}
