/* The file format: what is written is read back, and no cut or damaged file passes for a whole one.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

#include "recording/reader.h"
#include "recording/schema.h"
#include "recording/writer.h"

struct file {
    int fd;
    struct recording_writer *writer;
    struct recording_batch *batch;
};

struct contents {
    GArray *events;
    char *last_note;
    bool ended;
    char *failure;
};

static struct file begin_file(void)
{
    struct file file = {.fd = memfd_create("recording", 0)};
    file.writer = recording_writer_create(dup(file.fd), "test");
    file.batch = recording_batch_create(file.writer);
    recording_batch_add(file.batch, TABLE_RUN, &(struct run_record){.program = "test"});
    recording_batch_add(file.batch, TABLE_THREADS, &(struct thread_record){.id = 1, .process = 1});
    recording_batch_flush(file.batch);
    return file;
}

static GByteArray *finish_file(struct file *file)
{
    recording_batch_destroy(file->batch);
    assert_true(recording_writer_check(file->writer, NULL));
    recording_writer_destroy(file->writer);
    GByteArray *bytes = g_byte_array_set_size(g_byte_array_new(), lseek(file->fd, 0, SEEK_END));
    assert_int_equal(pread(file->fd, bytes->data, bytes->len, 0), bytes->len);
    close(file->fd);
    return bytes;
}

static void contents_deinit(struct contents *contents)
{
    g_array_unref(contents->events);
    g_free(contents->last_note);
    g_free(contents->failure);
}

static struct contents read_back(const uint8_t *data, size_t size)
{
    int fd = memfd_create("recording", 0);
    assert_int_equal(write(fd, data, size), size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    struct contents contents = {.events = g_array_new(false, false, sizeof(struct event_record))};
    g_autoptr(GError) error = NULL;
    struct recording_reader *reader = recording_reader_create(path, &error);
    struct recording_chunk chunk;
    while (reader && recording_reader_next(reader, &chunk, &error) && chunk.row_count > 0) {
        if (chunk.table == TABLE_EVENTS)
            g_array_append_vals(contents.events, chunk.rows, chunk.row_count);
        if (chunk.table == TABLE_NOTES) {
            g_free(contents.last_note);
            contents.last_note = g_strdup(((const struct note_record *)chunk.rows)->text);
        }
        contents.ended = chunk.table == TABLE_END;
    }
    g_clear_pointer(&reader, recording_reader_destroy);
    close(fd);
    contents.failure = error ? g_strdup(error->message) : NULL;
    return contents;
}

static void assert_rejected(const GByteArray *bytes, const char *words)
{
    struct contents contents = read_back(bytes->data, bytes->len);
    assert_non_null(contents.failure);
    assert_non_null(strstr(contents.failure, words));
    contents_deinit(&contents);
}

static struct event_record event_number(uint32_t number)
{
    struct event_record event = {.time_ns = (uint64_t)number * number, .cpu = number % 256};
    event.thread = 1;
    event.kind = number % 2 ? EVENT_SAMPLE : EVENT_BLOCK;
    event.stack = STACK_WHOLE;
    if (event.kind == EVENT_SAMPLE)
        event.amount = number % 3 ? 1000 : UINT64_C(1) << 40;
    else
        event.cpu_adjust_ns = 5000 - (int64_t)number;
    return event;
}

static GByteArray *file_with_events(uint32_t count, uint32_t per_flush)
{
    struct file file = begin_file();
    for (uint32_t i = 1; i <= count; i++) {
        struct event_record event = event_number(i);
        recording_batch_add(file.batch, TABLE_EVENTS, &event);
        if (i % per_flush == 0)
            recording_batch_flush(file.batch);
    }
    recording_batch_add(file.batch, TABLE_END,
                        &(struct end_record){.time_ns = event_number(count).time_ns});
    return finish_file(&file);
}

static void assert_events_are_a_prefix(const struct contents *contents)
{
    for (guint i = 0; i < contents->events->len; i++) {
        struct event_record expected = event_number(i + 1);
        assert_memory_equal(&g_array_index(contents->events, struct event_record, i), &expected,
                            sizeof expected);
    }
}

static void events_come_back_across_many_chunks(void **state)
{
    (void)state;
    g_autoptr(GByteArray) bytes = file_with_events(100000, UINT32_MAX);
    struct contents contents = read_back(bytes->data, bytes->len);
    assert_null(contents.failure);
    assert_true(contents.ended);
    assert_int_equal(contents.events->len, 100000);
    assert_events_are_a_prefix(&contents);
    contents_deinit(&contents);
}

static void a_file_cut_anywhere_gives_its_whole_chunks(void **state)
{
    (void)state;
    g_autoptr(GByteArray) bytes = file_with_events(50, 10);
    guint most = 0;
    bool opened = false;
    for (guint size = 0; size < bytes->len; size++) {
        struct contents contents = read_back(bytes->data, size);
        assert_false(opened && contents.failure);
        opened = !contents.failure;
        assert_false(contents.ended);
        assert_in_range(contents.events->len, most, 50);
        assert_events_are_a_prefix(&contents);
        most = contents.events->len;
        contents_deinit(&contents);
    }
    assert_int_equal(most, 50);
}

static void any_changed_byte_is_noticed(void **state)
{
    (void)state;
    g_autoptr(GByteArray) bytes = file_with_events(50, 10);
    for (guint i = 0; i < bytes->len; i++) {
        bytes->data[i] ^= 0x10;
        assert_rejected(bytes, i < FILE_MAGIC_SIZE    ? "not a Weft recording"
                               : i < FILE_HEADER_SIZE ? "newer Weft"
                                                      : "damaged");
        bytes->data[i] ^= 0x10;
    }
}

/* Written from the format's description, not with the writer. */
static void append_chunk(GByteArray *bytes, uint32_t table, const uint8_t *plain, uint32_t size)
{
    uint8_t stored[256];
    uint32_t stored_size = ZSTD_compress(stored, sizeof stored, plain, size, 1);
    struct __attribute__((packed)) {
        uint32_t table, stored_size, plain_size;
        uint64_t checksum;
        uint32_t header_checksum;
    } header = {table, stored_size, size, XXH3_64bits(stored, stored_size)};
    header.header_checksum = (uint32_t)XXH3_64bits(&header, 20);
    g_byte_array_append(bytes, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(bytes, stored, stored_size);
}

static void unknown_tables_and_columns_are_skipped(void **state)
{
    (void)state;
    struct file file = begin_file();
    g_autoptr(GByteArray) bytes = finish_file(&file);
    append_chunk(bytes, 999, (const uint8_t *)"from the future", 15);
    /* One row and two columns: number 40 in encoding 9, and the text. */
    const uint8_t note[] = {1, 2, 40, 9, 1, 2, 0, ENCODING_STRING, 1, 3, 0xff, 0xff, 'h', 'i', 0};
    append_chunk(bytes, TABLE_NOTES, note, sizeof note);
    struct contents contents = read_back(bytes->data, bytes->len);
    assert_null(contents.failure);
    assert_string_equal(contents.last_note, "hi");
    contents_deinit(&contents);

    const uint8_t without_columns[] = {1, 0};
    append_chunk(bytes, TABLE_NOTES, without_columns, sizeof without_columns);
    contents = read_back(bytes->data, bytes->len);
    assert_string_equal(contents.last_note, "");
    contents_deinit(&contents);

    const uint8_t unterminated[] = {1, 1, 0, ENCODING_STRING, 1, 2, 'h', 'i'};
    append_chunk(bytes, TABLE_NOTES, unterminated, sizeof unterminated);
    assert_rejected(bytes, "malformed");
}

static void assert_row_rejected(enum table table, const void *row)
{
    struct file file = begin_file();
    recording_batch_add(file.batch, TABLE_PROGRESS, &(struct progress_record){100});
    recording_batch_flush(file.batch);
    recording_batch_add(file.batch, table, row);
    g_autoptr(GByteArray) bytes = finish_file(&file);
    assert_rejected(bytes, "contradicts");
}

static void rows_that_refer_to_nothing_are_rejected(void **state)
{
    (void)state;
    assert_row_rejected(TABLE_EVENTS, &(struct event_record){.time_ns = 100, .thread = 2});
    assert_row_rejected(TABLE_EVENTS, &(struct event_record){.time_ns = 100, .thread = 0});
    assert_row_rejected(TABLE_EVENTS, &(struct event_record){.time_ns = 99, .thread = 1});
    assert_row_rejected(TABLE_EVENTS, &(struct event_record){.time_ns = 100,
                                                             .kind = EVENT_SAMPLE,
                                                             .thread = 1,
                                                             .stack = STACK_FIRST_ID});
    assert_row_rejected(TABLE_THREADS, &(struct thread_record){.id = 3, .process = 1});
    assert_row_rejected(TABLE_LOCATIONS, &(struct location_record){.id = 1, .module = 1});
    assert_row_rejected(TABLE_STACKS, &(struct stack_record){STACK_FIRST_ID, STACK_FIRST_ID, 1});
    assert_row_rejected(TABLE_RUN, &(struct run_record){0});
}

static bool agree(void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return true;
}

static bool refuse(void *context G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return false;
}

/* It has one thread, whose one event comes a nanosecond after the start. */
static void add_segment(const struct file *file, uint64_t time_ns, uint32_t thread, uint32_t stack)
{
    struct recording_batch *batch = file->batch;
    recording_batch_start_segment(batch, time_ns);
    recording_batch_add(batch, TABLE_SEGMENT, &(struct segment_record){time_ns});
    recording_batch_add(batch, TABLE_MODULES, &(struct module_record){thread});
    recording_batch_add(batch, TABLE_LOCATIONS, &(struct location_record){stack, thread});
    recording_batch_add(batch, TABLE_STACKS, &(struct stack_record){stack, STACK_WHOLE, stack});
    recording_batch_add(batch, TABLE_THREADS, &(struct thread_record){thread, thread});
    recording_batch_add(batch, TABLE_EVENTS,
                        &(struct event_record){time_ns + 1, .kind = EVENT_BLOCK, .thread = thread,
                                               .stack = stack, .owner = 1});
    recording_batch_flush(batch);
}

static void drop_before(struct file *file, uint64_t time_ns)
{
    close(file->fd);
    file->fd = memfd_create("recording", 0);
    struct recording_move move = {dup(file->fd), recording_writer_segment_at(file->writer, time_ns),
                                  agree};
    assert_true(recording_writer_move(file->writer, &move, NULL));
}

static void assert_event(const struct contents *contents, guint index, uint64_t time_ns)
{
    const struct event_record *event = &g_array_index(contents->events, struct event_record, index);
    assert_int_equal(event->time_ns, time_ns);
    assert_int_equal(event->thread, 1 + index);
    assert_int_equal(event->stack, STACK_FIRST_ID + index);
    assert_int_equal(event->owner, 0);
}

static void ids_and_times_count_from_what_is_kept(void **state)
{
    (void)state;
    struct file file = begin_file();
    struct recording_batch *names = recording_batch_create(file.writer);
    recording_batch_add(file.batch, TABLE_NOTES, &(struct note_record){"early"});
    add_segment(&file, 100, 500, 7000);
    add_segment(&file, 200, 900, 9000);
    drop_before(&file, 199);
    add_segment(&file, 300, 80000, UINT32_MAX - 1);
    add_segment(&file, 400, 90000, STACK_FIRST_ID);
    drop_before(&file, 300);
    /* Naming lags, and what it has to say of a dropped segment would refer to nothing. */
    recording_batch_start_segment(names, 200);
    recording_batch_add(names, TABLE_FUNCTIONS, &(struct function_record){1, 900});
    recording_batch_destroy(names);

    g_autoptr(GByteArray) bytes = finish_file(&file);
    struct contents contents = read_back(bytes->data, bytes->len);
    assert_null(contents.failure);
    assert_string_equal(contents.last_note, "early");
    assert_int_equal(contents.events->len, 2);
    assert_event(&contents, 0, 1);
    assert_event(&contents, 1, 101);
    contents_deinit(&contents);
}

static void a_reference_to_what_was_dropped_is_rejected(void **state)
{
    (void)state;
    struct file file = begin_file();
    add_segment(&file, 100, 500, 7000);
    drop_before(&file, 100);
    recording_batch_add(file.batch, TABLE_EVENTS, &(struct event_record){200, .thread = 1});
    g_autoptr(GByteArray) bytes = finish_file(&file);
    assert_rejected(bytes, "contradicts");
    assert_row_rejected(TABLE_DROPPED, &(struct dropped_record){50});
}

static void a_move_that_fails_leaves_the_old_file_in_use(void **state)
{
    (void)state;
    struct file file = begin_file();
    struct recording_move to_full_disk = {open("/dev/full", O_WRONLY), 100, agree};
    struct recording_move unpublished = {memfd_create("recording", 0), 100, refuse};
    assert_false(recording_writer_move(file.writer, &to_full_disk, NULL));
    assert_false(recording_writer_move(file.writer, &unpublished, NULL));
    recording_batch_add(file.batch, TABLE_EVENTS, &(struct event_record){.thread = 1});
    g_autoptr(GByteArray) bytes = finish_file(&file);
    struct contents contents = read_back(bytes->data, bytes->len);
    assert_int_equal(contents.events->len, 1);
    contents_deinit(&contents);
}

static void a_failed_write_is_reported(void **state)
{
    (void)state;
    struct recording_writer *writer = recording_writer_create(open("/dev/full", O_WRONLY), "out");
    g_autoptr(GError) error = NULL;
    assert_false(recording_writer_check(writer, &error));
    assert_string_equal(error->message, "cannot write out: No space left on device");
    recording_writer_destroy(writer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_across_many_chunks),
        cmocka_unit_test(a_file_cut_anywhere_gives_its_whole_chunks),
        cmocka_unit_test(any_changed_byte_is_noticed),
        cmocka_unit_test(unknown_tables_and_columns_are_skipped),
        cmocka_unit_test(rows_that_refer_to_nothing_are_rejected),
        cmocka_unit_test(ids_and_times_count_from_what_is_kept),
        cmocka_unit_test(a_reference_to_what_was_dropped_is_rejected),
        cmocka_unit_test(a_move_that_fails_leaves_the_old_file_in_use),
        cmocka_unit_test(a_failed_write_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
