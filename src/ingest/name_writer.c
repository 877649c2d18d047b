#include "ingest/name_writer.h"

#include <xxhash.h>

#include "base/cleanup.h"
#include "base/pair_map.h"
#include "ingest/file_time.h"
#include "ingest/found_names.h"
#include "ingest/segment_ids.h"
#include "runtimes/sync.h"

enum {
    /* Above the largest interpreter loops, which take about 100 KiB. */
    FUNCTION_CODE_LIMIT = 512 << 10,
    /* Above SQLite's amalgamation, which takes 9 MiB. */
    SOURCE_SIZE_LIMIT = 16 << 20,
    /* In glibc, the standard streams lie some 10 KiB before their locks. */
    STREAM_LOCK_REACH = 64 << 10,
};

struct module_file {
    int fd;
    char *path;
    int64_t modified_ns;
    struct symbolizer *symbolizer; /* made on first need */
    bool unusable;
};

struct function {
    uint32_t module;
    bool code_kept;
    uint64_t address;
    uint64_t size;
};

struct name_writer {
    const struct naming_options *options;
    const struct symbolizer_options *symbolizer_options;
    struct recording_batch *batch;
    GHashTable *files; /* module id to struct module_file */
    GString *scratch;
    struct found_names found_names;

    /* The current segment's. */
    struct pair_map function_ids;
    GArray *functions;
    uint32_t first_function;
    GArray *function_of_location; /* the outermost one's id */
    uint32_t first_location;
    GHashTable *sources;
};

static void module_file_destroy(void *pointer)
{
    struct module_file *file = pointer;
    g_clear_pointer(&file->symbolizer, symbolizer_destroy);
    close_fd(&file->fd);
    g_free(file->path);
    g_free(file);
}

struct name_writer *name_writer_create(struct recording_writer *writer,
                                       const struct naming_options *options,
                                       const struct symbolizer_options *symbolizer_options)
{
    struct name_writer *names = g_new(struct name_writer, 1);
    *names = (struct name_writer){
        .options = options,
        .symbolizer_options = symbolizer_options,
        .batch = recording_batch_create(writer),
        .files = g_hash_table_new_full(NULL, NULL, NULL, module_file_destroy),
        .scratch = g_string_new(NULL),
        .functions = g_array_new(false, false, sizeof(struct function)),
        .first_function = 1,
        .function_of_location = g_array_new(false, false, sizeof(uint32_t)),
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    found_names_init(&names->found_names);
    return names;
}

void name_writer_destroy(struct name_writer *names)
{
    recording_batch_destroy(names->batch);
    g_hash_table_unref(names->files);
    g_string_free(names->scratch, true);
    pair_map_deinit(&names->function_ids);
    g_array_unref(names->functions);
    g_array_unref(names->function_of_location);
    g_hash_table_unref(names->sources);
    found_names_deinit(&names->found_names);
    g_free(names);
}

void name_writer_open_module(struct name_writer *names, uint32_t module, int fd, char *path,
                             int64_t modified_ns)
{
    struct module_file *file = g_new(struct module_file, 1);
    *file = (struct module_file){.fd = fd, .modified_ns = modified_ns};
    file->path = path;
    g_hash_table_insert(names->files, GUINT_TO_POINTER(module), file);
}

void name_writer_close_module(struct name_writer *names, uint32_t module)
{
    g_hash_table_remove(names->files, GUINT_TO_POINTER(module));
}

static void add_note(struct name_writer *names, const char *text)
{
    recording_batch_add(names->batch, TABLE_NOTES, &(struct note_record){text});
}

/* NULL when the module's names cannot be had, or could now be another file's. */
static struct module_file *usable_file(struct name_writer *names, uint32_t module)
{
    struct module_file *file = g_hash_table_lookup(names->files, GUINT_TO_POINTER(module));
    if (!file || file->unusable)
        return NULL;
    g_autoptr(GError) error = NULL;
    bool overwritten = file_modified_ns(file->fd) != file->modified_ns;
    if (!overwritten && !file->symbolizer)
        file->symbolizer =
            symbolizer_create(file->fd, file->path, names->symbolizer_options, &error);
    if (!overwritten && file->symbolizer)
        return file;

    file->unusable = true;
    g_autofree char *note =
        g_strdup_printf("Some code of %s has no names: %s.", file->path,
                        error ? error->message : "the file was overwritten during the recording");
    add_note(names, note);
    return NULL;
}

static void note_warnings(struct name_writer *names, struct module_file *file)
{
    for (char *warning; (warning = symbolizer_take_warning(file->symbolizer)); g_free(warning))
        add_note(names, warning);
}

static void add_source(struct name_writer *names, const char *path, const struct module_file *file)
{
    if (!path || g_hash_table_contains(names->sources, path))
        return;
    g_hash_table_add(names->sources, g_strdup(path));

    struct stat status;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        status.st_size > SOURCE_SIZE_LIMIT || !g_file_get_contents(path, &text, &size, NULL))
        return;
    struct source_record source = {
        .path = path,
        .hash = XXH3_64bits(text, size),
        .newer_than_code = status_modified_ns(&status) > file->modified_ns,
    };
    recording_batch_add(names->batch, TABLE_SOURCES, &source);
}

static uint32_t intern_function(struct name_writer *names, struct function_record function)
{
    uint64_t numbers[] = {function.module, function.line, function.address, function.size,
                          function.identity};
    g_string_truncate(names->scratch, 0);
    g_string_append_len(names->scratch, (const char *)numbers, sizeof numbers);
    g_string_append(names->scratch, function.name ? function.name : "");
    g_string_append_c(names->scratch, '\0');
    g_string_append(names->scratch, function.file ? function.file : "");
    XXH128_hash_t hash = XXH3_128bits(names->scratch->str, names->scratch->len);

    function.id = (uint32_t)pair_map_get(&names->function_ids, hash.low64, hash.high64);
    if (function.id == 0) {
        function.id = names->first_function + names->functions->len;
        pair_map_set(&names->function_ids, hash.low64, hash.high64, function.id);
        struct function known = {function.module, false, function.address, function.size};
        g_array_append_val(names->functions, known);
        recording_batch_add(names->batch, TABLE_FUNCTIONS, &function);
    }
    return function.id;
}

static void add_symbol(struct name_writer *names, const struct location_record *location,
                       const struct symbol *symbol, const char *callee)
{
    /* Functions go first: adding one may flush, which must not part a location's symbols. */
    g_autofree struct symbol_record *rows = g_new(struct symbol_record, symbol->frame_count);
    uint32_t outermost = 0;
    for (size_t i = 0; i < symbol->frame_count; i++) {
        const struct symbol_frame *frame = &symbol->frames[i];
        outermost = intern_function(names, (struct function_record){
                                               .module = location->module,
                                               .name = frame->function,
                                               .file = frame->function_file,
                                               .line = frame->function_line,
                                               .identity = frame->identity,
                                               .address = frame->inlined ? 0 : symbol->code_address,
                                               .size = frame->inlined ? 0 : symbol->code_size,
                                           });
        rows[i] = (struct symbol_record){location->id, outermost, frame->file, frame->line,
                                         i == 0 ? callee : NULL};
    }
    for (size_t i = 0; i < symbol->frame_count; i++)
        recording_batch_add(names->batch, TABLE_SYMBOLS, &rows[i]);
    g_array_append_val(names->function_of_location, outermost);
}

void name_writer_add_location(struct name_writer *names, const struct location_record *location)
{
    if (names->function_of_location->len == 0)
        names->first_location = location->id;
    struct module_file *file = usable_file(names, location->module);
    if (file) {
        g_autofree char *callee = g_strdup(symbolizer_callee(file->symbolizer, location->address));
        struct symbol symbol = symbolizer_resolve(file->symbolizer, location->address);
        add_symbol(names, location, &symbol, callee);
        for (size_t i = 0; i < symbol.frame_count; i++)
            add_source(names, symbol.frames[i].file, file);
        note_warnings(names, file);
        return;
    }
    const struct naming_options *options = names->options;
    g_autofree char *name = NULL;
    if (location->frame_type == FRAME_KERNEL && options->name_kernel_address)
        name = options->name_kernel_address(options->context, location->address);
    struct symbol_frame frame = {.function = name};
    add_symbol(names, location, &(struct symbol){.frames = &frame, .frame_count = 1}, NULL);
}

struct line_context {
    struct name_writer *names;
    uint32_t function;
};

static void add_line(void *pointer, uint64_t address, const char *file, uint32_t line)
{
    const struct line_context *context = pointer;
    struct line_record row = {context->function, address, file, line};
    recording_batch_add(context->names->batch, TABLE_LINES, &row);
}

void name_writer_keep_code(struct name_writer *names, uint32_t location)
{
    uint32_t id =
        g_array_index(names->function_of_location, uint32_t, location - names->first_location);
    struct function *function =
        &g_array_index(names->functions, struct function, id - names->first_function);
    if (function->code_kept || function->size == 0 || function->size > FUNCTION_CODE_LIMIT)
        return;
    function->code_kept = true;
    struct module_file *file = usable_file(names, function->module);
    const uint8_t *code =
        file ? symbolizer_code(file->symbolizer, function->address, function->size) : NULL;
    if (!code)
        return;
    struct code_record row = {id, function->address, {code, function->size}};
    recording_batch_add(names->batch, TABLE_CODE, &row);
    struct line_context context = {names, id};
    symbolizer_lines(file->symbolizer, function->address, function->size, add_line, &context);
}

static struct data_name name_through_frames(struct name_writer *names,
                                            const struct data_request *request)
{
    struct data_name best = {0};
    struct memory memory = {data_request_read, request};
    for (guint i = 0; i < request->frames->len; i++) {
        const struct data_frame *frame = &g_array_index(request->frames, struct data_frame, i);
        struct module_file *file = usable_file(names, frame->module);
        if (!file)
            continue;
        struct data_name name = symbolizer_name_through_frame(
            file->symbolizer, &frame->state, &memory,
            (struct sought_word){request->address, request->access_size});
        /* A wrapper knows its field as "Mutex.raw", and its caller as "Table.mutex.raw". */
        bool is_better = name.kind >= best.kind;
        struct data_name worse = is_better ? best : name;
        best = is_better ? name : best;
        data_name_deinit(&worse);
    }
    return best;
}

/* glibc exports its standard streams but not their locks, which the streams point at. */
static struct data_name name_stream_lock(struct symbolizer *symbolizer, uint64_t lock)
{
    for (uint64_t back = sizeof lock; back <= MIN(lock, STREAM_LOCK_REACH); back += sizeof lock) {
        const uint8_t *word = symbolizer_code(symbolizer, lock - back, sizeof lock);
        if (!word || memcmp(word, &lock, sizeof lock) != 0)
            continue;
        struct data_name name = symbolizer_name_global(symbolizer, lock - back, 0, false);
        const char *stream = NULL;
        if (name.text && sync_kind_of_symbol(name.text, &stream) == WAIT_STDIO)
            return name;
        data_name_deinit(&name);
    }
    return (struct data_name){0};
}

static struct data_name name_global(struct symbolizer *symbolizer,
                                    const struct data_request *request)
{
    struct data_name name = symbolizer_name_global(symbolizer, request->file_address,
                                                   request->user_address, request->reads_types);
    return name.kind != DATA_UNNAMED || request->reads_types
               ? name
               : name_stream_lock(symbolizer, request->file_address);
}

_Static_assert((int)DATA_POINTER == NAME_POINTER && (int)DATA_LOCAL == NAME_LOCAL &&
                   (int)DATA_FIELD == NAME_FIELD && (int)DATA_SYMBOL == NAME_SYMBOL &&
                   (int)DATA_GLOBAL == NAME_GLOBAL,
               "these pass through unchanged");

void name_writer_name_data(struct name_writer *names, const struct data_request *request)
{
    struct module_file *file = usable_file(names, request->module);
    CLEANUP(data_name_deinit) struct data_name name = {0};
    if (request->frames)
        name = name_through_frames(names, request);
    else if (file)
        name = name_global(file->symbolizer, request);
    struct data_name_record row = {
        request->time_ns, request->process, request->address, request->module, name.kind,
        name.text,        name.type,        name.offset,      name.owner_size, name.owner_offset};
    if (request->frames)
        found_names_remember(&names->found_names, request, &row);
    if (name.kind != DATA_UNNAMED || request->module)
        recording_batch_add(names->batch, TABLE_DATA_NAMES, &row);
}

void name_writer_repeat_data_name(struct name_writer *names, const struct data_request *request)
{
    const struct data_name_record *row = found_names_repeat(&names->found_names, request);
    if (row)
        recording_batch_add(names->batch, TABLE_DATA_NAMES, row);
}

void name_writer_start_segment(struct name_writer *names, uint64_t time_ns)
{
    recording_batch_start_segment(names->batch, time_ns);
    found_names_start_segment(&names->found_names);
    names->first_function = segment_first_id(names->first_function + names->functions->len, 1);
    pair_map_deinit(&names->function_ids);
    g_array_set_size(names->functions, 0);
    g_array_set_size(names->function_of_location, 0);
    g_hash_table_remove_all(names->sources);
}

void name_writer_flush(struct name_writer *names)
{
    recording_batch_flush(names->batch);
}
