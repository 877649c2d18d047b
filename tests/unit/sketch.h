/* For the tests of reports: writes a small recording by hand, through the real writer, and asks
 * the query engine about it. Times are in milliseconds. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib/gstdio.h>
#include <xxhash.h>

#include "base/units.h"
#include "query/query.h"
#include "recording/writer.h"

enum {
    MODULE_PROGRAM = 1,
    MODULE_LIBC,
    MODULE_LINUX,
};

static struct sketch {
    char *folder;
    char *path;
    char *source_path; /* of every function of the program */
    struct recording_writer *writer;
    struct recording_batch *batch;
    uint32_t counts[TABLE_LIMIT];
    struct request request;
    struct profile *profile;
    struct study study;
    struct result_table *table;
    GError *error;
} sketch;

#define ADD(table, type, ...) recording_batch_add(sketch.batch, table, &(struct type){__VA_ARGS__})
#define EVENT(time_ms, ...) ADD(TABLE_EVENTS, event_record, .time_ns = ms(time_ms), __VA_ARGS__)
/* Takes the members of struct request_words. A failure leaves sketch.error and no table. */
#define ASK(...) sketch_ask(&(struct request_words){__VA_ARGS__})
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define SKETCH_TEST(test) cmocka_unit_test_setup_teardown(test, sketch_set_up, sketch_tear_down)

static inline uint64_t ms(double time_ms)
{
    return (uint64_t)(time_ms * NS_PER_MS + 0.5);
}

static inline double in_ms(uint64_t time_ns)
{
    return (double)time_ns / NS_PER_MS;
}

static inline void sketch_segment(double time_ms)
{
    recording_batch_flush(sketch.batch);
    ADD(TABLE_SEGMENT, segment_record, ms(time_ms));
    ADD(TABLE_MODULES, module_record, MODULE_PROGRAM, MODULE_FILE, "/opt/demo");
    ADD(TABLE_MODULES, module_record, MODULE_LIBC, MODULE_FILE, "/lib/libc.so.6");
    ADD(TABLE_MODULES, module_record, MODULE_LINUX, MODULE_KERNEL, "[kernel]");
}

static inline void sketch_begin_at(double time_ms, uint32_t measures)
{
    int fd = g_creat(sketch.path, 0600);
    sketch.writer = recording_writer_create(fd, sketch.path);
    sketch.batch = recording_batch_create(sketch.writer);
    ADD(TABLE_RUN, run_record, .program = "demo", .command = "./demo", .architecture = "x86_64",
        .collector = "kernel", .measures = measures, .cpus = 2);
    sketch_segment(time_ms);
}

static inline void sketch_begin(void)
{
    sketch_begin_at(0, MEASURE_SAMPLES | MEASURE_SWITCHES | MEASURE_WAKES | MEASURE_KERNEL_STACKS |
                           MEASURE_ACCESSES);
}

static inline void sketch_end(double time_ms)
{
    ADD(TABLE_END, end_record, .time_ns = ms(time_ms));
}

/* `text` is NAME or NAME#LINE; a NAME like 0x1000 is a function of 256 bytes without a symbol. Each
 * name is defined in line 1, and starts at an address of its own. */
static inline void sketch_symbol(uint32_t location, uint32_t module, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "#", 2);
    bool is_named = !g_str_has_prefix(text, "0x");
    const char *file = is_named && module == MODULE_PROGRAM ? sketch.source_path : "";
    uint32_t function = ++sketch.counts[TABLE_FUNCTIONS];
    ADD(TABLE_FUNCTIONS, function_record, function, module, is_named ? parts[0] : "", file,
        *file != 0, is_named ? 0 : g_ascii_strtoull(text, NULL, 16), is_named ? 0 : 256);
    ADD(TABLE_SYMBOLS, symbol_record, location, function, file,
        parts[1] ? (uint32_t)g_ascii_strtoull(parts[1], NULL, 10) : 0);
}

/* `text` may begin with "c " for libc or "k " for the kernel. "f | g" is g inlined into f, and "?"
 * has no symbol rows. */
static inline uint32_t sketch_location(const char *text)
{
    uint32_t module = g_str_has_prefix(text, "c ")   ? MODULE_LIBC
                      : g_str_has_prefix(text, "k ") ? MODULE_LINUX
                                                     : MODULE_PROGRAM;
    bool is_kernel = module == MODULE_LINUX;
    uint32_t id = ++sketch.counts[TABLE_LOCATIONS];
    ADD(TABLE_LOCATIONS, location_record, id, module, is_kernel ? FRAME_KERNEL : FRAME_NATIVE,
        g_str_hash(text));
    g_auto(GStrv) frames = g_strsplit(text + (module == MODULE_PROGRAM ? 0 : 2), " | ", -1);
    for (guint i = g_strv_length(frames); i-- > 0 && strcmp(text, "?") != 0;)
        sketch_symbol(id, module, frames[i]);
    return id;
}

/* `text` is locations joined by " > ", outermost first. */
static inline uint32_t stack_under(uint32_t caller, const char *text)
{
    g_auto(GStrv) locations = g_strsplit(text, " > ", -1);
    for (char **location = locations; *location; location++) {
        uint32_t id = STACK_FIRST_ID + sketch.counts[TABLE_STACKS]++;
        ADD(TABLE_STACKS, stack_record, id, caller, sketch_location(*location));
        caller = id;
    }
    return caller;
}

static inline uint32_t stack(const char *text)
{
    return stack_under(STACK_WHOLE, text);
}

static inline uint32_t call(const char *name, uint64_t argument, uint32_t file_type)
{
    uint32_t id = ++sketch.counts[TABLE_CALLS];
    ADD(TABLE_CALLS, call_record, id, name, 0, file_type, 3, {argument, 0, id});
    return id;
}

/* A thread of the one process, whose pid is 101. The first is its main thread. */
static inline uint32_t declare_thread(const char *name, uint32_t start_state)
{
    uint32_t id = ++sketch.counts[TABLE_THREADS];
    ADD(TABLE_THREADS, thread_record, id, 1, 101, 100 + id, name, "demo", start_state);
    return id;
}

static inline uint32_t thread_in(const char *name, enum thread_state state)
{
    return declare_thread(name, 1 + state);
}

/* `count` samples of 1 ms each, all at one time. */
static inline void samples(double time_ms, uint32_t thread, uint32_t user_stack, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        EVENT(time_ms, .kind = EVENT_SAMPLE, .thread = thread, .stack = user_stack,
              .amount = ms(1));
}

static inline void sketch_source(const char *text)
{
    assert_true(g_file_set_contents(sketch.source_path, text, -1, NULL));
    ADD(TABLE_SOURCES, source_record, sketch.source_path, XXH3_64bits(text, strlen(text)));
}

/* Closes the file, and forgets the last answer. */
static inline void sketch_reset(void)
{
    g_clear_pointer(&sketch.batch, recording_batch_destroy);
    g_clear_pointer(&sketch.writer, recording_writer_destroy);
    g_clear_pointer(&sketch.table, table_destroy);
    study_deinit(&sketch.study);
    sketch.study = (struct study){0};
    g_clear_pointer(&sketch.profile, profile_destroy);
    g_clear_error(&sketch.error);
    request_deinit(&sketch.request);
}

static inline void sketch_ask(const struct request_words *words)
{
    sketch_reset();
    if (!request_init(&sketch.request, words, &sketch.error))
        return;
    struct profile_options options = query_profile_options(&sketch.request);
    sketch.profile = profile_load(sketch.path, &options, &sketch.error);
    assert_string_equal(sketch.error ? sketch.error->message : "", "");
    sketch.table = query_run(&sketch.request, sketch.profile, false, &sketch.error);
}

/* Reads the recording into sketch.study as the viewer would, for sketch.request and these keys. */
static inline void sketch_study(struct key_set keys)
{
    struct request finest = sketch.request;
    finest.keys = keys;
    struct profile_options options = query_profile_options(&finest);
    options.keeps_steps = true;
    options.keeps_listings = true;
    sketch.profile = profile_load(sketch.path, &options, &sketch.error);
    assert_string_equal(sketch.error ? sketch.error->message : "", "");
    study_init(&sketch.study, sketch.profile);
}

static inline void sketch_request(const struct request_words *words)
{
    sketch_reset();
    assert_true(request_init(&sketch.request, words, NULL));
}

static inline uint32_t row_count(void)
{
    assert_non_null(sketch.table);
    return sketch.table ? sketch.table->rows->len : 0;
}

/* The one row that has `text` in `column`. */
static inline uint32_t row_with(enum column column, const char *text)
{
    uint32_t found = 0;
    uint32_t count = 0;
    for (uint32_t row = 0; row < row_count(); row++) {
        if (g_strcmp0(cell_text(table_cell(sketch.table, row, column)), text) == 0) {
            found = row;
            count++;
        }
    }
    if (count != 1)
        fail_msg("%u rows have %s '%s'", count, column_infos[column].name, text);
    return found;
}

static inline bool is_null(uint32_t row, enum column column)
{
    return table_cell(sketch.table, row, column)->type == CELL_NULL;
}

static inline const char *text_of(uint32_t row, enum column column)
{
    const char *text = cell_text(table_cell(sketch.table, row, column));
    return text ? text : "(null)";
}

static inline bool has_note(const char *words)
{
    for (uint32_t i = 0; i < sketch.table->notes->len; i++) {
        if (strstr(sketch.table->notes->pdata[i], words))
            return true;
    }
    return false;
}

#define assert_number(row, column, expected)                                                       \
    assert_int_equal(is_null(row, column) ? UINT64_MAX : table_number(sketch.table, row, column),  \
                     expected)
#define assert_ms(row, column, expected_ms) assert_number(row, column, ms(expected_ms))

static inline int sketch_set_up(void **state G_GNUC_UNUSED)
{
    sketch = (struct sketch){.folder = g_dir_make_tmp("weft-XXXXXX", NULL)};
    sketch.path = g_build_filename(sketch.folder, "demo.weft", NULL);
    sketch.source_path = g_build_filename(sketch.folder, "demo.c", NULL);
    return 0;
}

static inline int sketch_tear_down(void **state G_GNUC_UNUSED)
{
    sketch_reset();
    g_remove(sketch.path);
    g_remove(sketch.source_path);
    g_remove(sketch.folder);
    g_free(sketch.path);
    g_free(sketch.source_path);
    g_free(sketch.folder);
    return 0;
}
