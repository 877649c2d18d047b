/* A simulated machine of 256 CPUs writes the kernel's records into their rings, and the real
 * decoder, merge, ingest and writer must give back exactly what happened, in order. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/kernel/decoder.h"
#include "ingest/merge.h"
#include "ingest/tasks.h"
#include "recording/reader.h"

enum {
    CPU_COUNT = 256,
    THREAD_COUNT = 1000,
    STEP_COUNT = 200000,
    RING_SIZE = 4096, /* small, so that each ring wraps many times */
    FIRST_KEY = 500,
    START_NS = 1000000,
    CODE_ADDRESS = 0x10000,
    PLACE_COUNT = 3000,
};

struct happening {
    uint64_t time_ns;
    enum event_kind kind;
    uint32_t cpu;
    uint32_t thread; /* the key */
    uint64_t address;
};

struct machine {
    GRand *random;
    int fd;
    struct recording_writer *writer;
    struct decoding decoding;
    struct decoder decoders[CPU_COUNT];
    struct merge_source sources[CPU_COUNT];
    uint32_t running[CPU_COUNT];
    enum thread_state states[THREAD_COUNT];
    uint64_t now_ns;
    uint64_t salt;
    GArray *truth;
};

static void publish(struct machine *machine, uint32_t cpu, void *record, size_t size)
{
    struct channel *channel = machine->decoders[cpu].channel;
    assert_true(channel->head + size - channel->tail <= RING_SIZE);
    struct raw_header *header = record;
    header->size = size;
    header->time_ns = machine->now_ns;
    memcpy(channel->ring + channel->head % RING_SIZE, record, size);
    channel->head += size;
}

static void drain(struct machine *machine, uint64_t watermark_ns)
{
    for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
        decoder_begin_drain(&machine->decoders[cpu]);
    merge_until(machine->sources, CPU_COUNT, watermark_ns);
    for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
        decoder_end_drain(&machine->decoders[cpu]);
    if (ingest_settle(machine->decoding.ingest, watermark_ns))
        machine->salt++;
}

static void announce(struct machine *machine, uint32_t key, uint32_t maker)
{
    struct raw_thread thread = {
        .event = {.header.kind = RAW_THREAD, .thread = key, .other = maker},
        .process = FIRST_KEY,
        .exec_count = 0,
        .visible_pid = FIRST_KEY,
        .visible_tid = key,
    };
    machine->now_ns++;
    publish(machine, key % CPU_COUNT, &thread, sizeof thread);
}

static struct machine *machine_create(size_t segment_entry_limit)
{
    struct machine *machine = g_new0(struct machine, 1);
    machine->random = g_rand_new_with_seed(7);
    machine->truth = g_array_new(false, false, sizeof(struct happening));
    machine->fd = memfd_create("recording", 0);
    machine->writer = recording_writer_create(dup(machine->fd), "test");
    struct ingest *ingest = ingest_create(
        machine->writer, &(struct ingest_options){.segment_entry_limit = segment_entry_limit});
    machine->decoding.ingest = ingest;
    machine->decoding.ring_size = RING_SIZE;
    for (uint32_t cpu = 0; cpu < CPU_COUNT; cpu++) {
        struct channel *channel = g_aligned_alloc0(1, sizeof *channel + 2 * (size_t)RING_SIZE, 64);
        machine->decoders[cpu] = (struct decoder){&machine->decoding, channel, cpu};
        machine->sources[cpu] = (struct merge_source){decoder_consume, &machine->decoders[cpu]};
    }

    machine->now_ns = START_NS;
    ingest_start(ingest, START_NS);
    for (uint32_t i = 0; i < THREAD_COUNT; i++) {
        announce(machine, FIRST_KEY + i, i ? FIRST_KEY : 0);
        machine->states[i] = THREAD_READY;
    }
    drain(machine, machine->now_ns);
    struct process *process = tasks_find_process(ingest, FIRST_KEY);
    process->reports_missing = false;
    struct mapping_report code = {.address = CODE_ADDRESS, .size = PLACE_COUNT, .path = "//anon"};
    address_space_map(&process->space, &code, 0);
    return machine;
}

static void machine_destroy(struct machine *machine)
{
    ingest_destroy(machine->decoding.ingest);
    recording_writer_destroy(machine->writer);
    for (size_t cpu = 0; cpu < CPU_COUNT; cpu++)
        g_aligned_free(machine->decoders[cpu].channel);
    close(machine->fd);
    g_array_unref(machine->truth);
    g_rand_free(machine->random);
    g_free(machine);
}

/* As the kernel does, each CPU sends a stack only the first time. */
static uint64_t send_stack(struct machine *machine, uint32_t cpu, uint32_t thread, uint64_t address)
{
    uint64_t key = machine->salt << 32 | address;
    __u64 *sent = &machine->decoders[cpu].channel->sent_keys[address % SENT_KEY_COUNT];
    struct {
        struct raw_stack stack;
        uint64_t frame;
    } record = {{.header.kind = RAW_STACK, .key = key, .layout = 1, .thread = thread}, address};
    record.stack.frame_count = 1;
    if (*sent != key)
        publish(machine, cpu, &record, sizeof record);
    *sent = key;
    return key;
}

static void happen(struct machine *machine, enum event_kind kind, uint32_t cpu, uint32_t index)
{
    struct happening happening = {machine->now_ns - START_NS, kind, cpu, FIRST_KEY + index};
    struct raw_block record = {.event = {.header.kind = kind, .thread = happening.thread},
                               .call_number = -1};
    if (kind == EVENT_BLOCK) {
        int places = g_rand_boolean(machine->random) ? 4 : PLACE_COUNT;
        happening.address = CODE_ADDRESS + g_rand_int_range(machine->random, 0, places);
        record.event.stack_key = send_stack(machine, cpu, happening.thread, happening.address);
    }
    publish(machine, cpu, &record, kind == EVENT_BLOCK ? sizeof record : sizeof record.event);
    g_array_append_val(machine->truth, happening);
}

static void step(struct machine *machine)
{
    machine->now_ns += g_rand_int_range(machine->random, 1, 50);
    uint32_t cpu = g_rand_int_range(machine->random, 0, CPU_COUNT);
    uint32_t index = g_rand_int_range(machine->random, 0, THREAD_COUNT);
    if (machine->states[index] == THREAD_BLOCKED) {
        happen(machine, EVENT_WAKE, cpu, index);
        machine->states[index] = THREAD_READY;
    } else if (machine->running[cpu]) {
        happen(machine, EVENT_BLOCK, cpu, machine->running[cpu] - 1);
        machine->states[machine->running[cpu] - 1] = THREAD_BLOCKED;
        machine->running[cpu] = 0;
    } else if (machine->states[index] == THREAD_READY) {
        happen(machine, EVENT_RUN, cpu, index);
        machine->states[index] = THREAD_RUNNING;
        machine->running[cpu] = index + 1;
    }
}

struct checker {
    const GArray *truth;
    size_t checked;
    size_t segment_count;
    uint32_t tids[THREAD_COUNT + 1];
    GArray *location_addresses;
    GArray *stack_addresses;
    uint32_t segment_first_location;
    uint32_t segment_first_stack;
    uint64_t blocked_at[THREAD_COUNT + 1];
};

static uint64_t address_of(const struct checker *checker, uint32_t stack)
{
    if (stack == STACK_NONE)
        return 0;
    assert_true(stack >= checker->segment_first_stack);
    return g_array_index(checker->stack_addresses, uint64_t, stack - STACK_FIRST_ID);
}

static void check_event(struct checker *checker, const struct event_record *event)
{
    if (event->kind == EVENT_START)
        return;
    assert_true(checker->checked < checker->truth->len);
    const struct happening *truth =
        &g_array_index(checker->truth, struct happening, checker->checked++);
    assert_int_equal(event->time_ns, truth->time_ns);
    assert_int_equal(event->kind, truth->kind);
    assert_int_equal(event->cpu, truth->cpu);
    assert_int_equal(checker->tids[event->thread], truth->thread);
    assert_int_equal(address_of(checker, event->stack), truth->address);
    checker->blocked_at[event->thread] = truth->address;
}

static void check_row(struct checker *checker, const struct recording_chunk *chunk, size_t row)
{
    if (chunk->table == TABLE_EVENTS) {
        check_event(checker, (const struct event_record *)chunk->rows + row);
    } else if (chunk->table == TABLE_SEGMENT) {
        checker->segment_count++;
        checker->segment_first_location = 1 + checker->location_addresses->len;
        checker->segment_first_stack = STACK_FIRST_ID + checker->stack_addresses->len;
    } else if (chunk->table == TABLE_LOCATIONS) {
        const struct location_record *location = (const struct location_record *)chunk->rows + row;
        g_array_append_vals(checker->location_addresses, &location->address, 1);
    } else if (chunk->table == TABLE_STACKS) {
        uint32_t location = ((const struct stack_record *)chunk->rows)[row].location;
        assert_true(location >= checker->segment_first_location);
        g_array_append_val(checker->stack_addresses,
                           g_array_index(checker->location_addresses, uint64_t, location - 1));
    } else if (chunk->table == TABLE_THREADS) {
        const struct thread_record *thread = (const struct thread_record *)chunk->rows + row;
        checker->tids[thread->id] = thread->tid;
        bool blocked = thread->start_state == 1 + THREAD_BLOCKED;
        assert_int_equal(blocked ? address_of(checker, thread->stack) : 0,
                         checker->blocked_at[thread->id]);
    }
}

/* Returns the number of segments. */
static size_t check_recording(const struct machine *machine)
{
    g_autoptr(GArray) location_addresses = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) stack_addresses = g_array_new(false, false, sizeof(uint64_t));
    struct checker checker = {.truth = machine->truth,
                              .location_addresses = location_addresses,
                              .stack_addresses = stack_addresses};
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", machine->fd);
    struct recording_reader *reader = recording_reader_create(path, NULL);
    struct recording_chunk chunk;
    do {
        assert_true(recording_reader_next(reader, &chunk, NULL));
        for (size_t row = 0; row < chunk.row_count; row++)
            check_row(&checker, &chunk, row);
    } while (chunk.row_count > 0);
    recording_reader_destroy(reader);
    assert_int_equal(checker.checked, machine->truth->len);
    return checker.segment_count;
}

static size_t run_machine(size_t segment_entry_limit)
{
    struct machine *machine = machine_create(segment_entry_limit);
    uint64_t watermark_ns = machine->now_ns;
    for (int i = 1; i <= STEP_COUNT; i++) {
        step(machine);
        /* The CPUs run on between the recorder's look at the clock and its look at the rings. */
        if (i % 1000 == 700)
            watermark_ns = machine->now_ns;
        if (i % 1000 == 0)
            drain(machine, watermark_ns);
    }
    drain(machine, machine->now_ns);
    ingest_end(machine->decoding.ingest, (struct end_record){0});
    assert_true(machine->truth->len > STEP_COUNT / 2);
    size_t segment_count = check_recording(machine);
    machine_destroy(machine);
    return segment_count;
}

static void events_of_256_cpus_keep_their_order(void **state)
{
    (void)state;
    assert_int_equal(run_machine(0), 1);
}

static void each_segment_stands_alone(void **state)
{
    (void)state;
    assert_true(run_machine(3000) > 10);
}

static void a_new_segment_says_that_a_gap_is_open(void **state)
{
    (void)state;
    struct machine *machine = machine_create(0);
    struct ingest *ingest = machine->decoding.ingest;
    ingest->options.segment_length_ns = 100;
    ingest_add_gap(ingest, EVENT_GAP_BEGIN, machine->now_ns, 3, 0);
    ingest_add_gap(ingest, EVENT_GAP_BEGIN, machine->now_ns, 7, 0);
    ingest_add_gap(ingest, EVENT_GAP_END, machine->now_ns, 3, 0);
    assert_true(ingest_settle(ingest, machine->now_ns + 100));

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", machine->fd);
    struct recording_reader *reader = recording_reader_create(path, NULL);
    struct event_record last = {0};
    for (struct recording_chunk chunk;
         recording_reader_next(reader, &chunk, NULL) && chunk.row_count > 0;) {
        if (chunk.table == TABLE_EVENTS)
            last = chunk.row_count == 1 ? *(const struct event_record *)chunk.rows
                                        : (struct event_record){0};
    }
    recording_reader_destroy(reader);
    assert_int_equal(last.kind, EVENT_GAP_BEGIN);
    assert_int_equal(last.cpu, 7);
    assert_int_equal(last.time_ns, ingest->segment_ns);
    machine_destroy(machine);
}

static void a_late_record_does_not_turn_time_back(void **state)
{
    (void)state;
    struct machine *machine = machine_create(0);
    uint64_t stalled_ns = machine->now_ns + 10;
    machine->now_ns += 100;
    happen(machine, EVENT_RUN, 1, 1);
    drain(machine, machine->now_ns);

    machine->now_ns = stalled_ns;
    happen(machine, EVENT_RUN, 2, 2);
    g_array_index(machine->truth, struct happening, 1).time_ns += 90;
    drain(machine, stalled_ns + 1000);
    ingest_end(machine->decoding.ingest, (struct end_record){0});
    check_recording(machine);
    machine_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_of_256_cpus_keep_their_order),
        cmocka_unit_test(each_segment_stands_alone),
        cmocka_unit_test(a_new_segment_says_that_a_gap_is_open),
        cmocka_unit_test(a_late_record_does_not_turn_time_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
