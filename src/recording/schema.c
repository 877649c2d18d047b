#include "recording/schema.h"

#include <glib.h>

#define COLUMN_OF(record, field, how, kind_bits)                                                   \
    {                                                                                              \
        offsetof(struct record, field), sizeof(((struct record *)0)->field), ENCODING_##how,       \
            kind_bits                                                                              \
    }
#define COLUMN(record, field, how) COLUMN_OF(record, field, how, ALL_KINDS)

static const struct column_schema run_columns[] = {
    COLUMN(run_record, program, STRING),
    COLUMN(run_record, command, STRING),
    COLUMN(run_record, host, STRING),
    COLUMN(run_record, kernel, STRING),
    COLUMN(run_record, architecture, STRING),
    COLUMN(run_record, collector, STRING),
    COLUMN(run_record, weft_version, STRING),
    COLUMN(run_record, start_unix_ns, NUMBER),
    COLUMN(run_record, start_monotonic_ns, NUMBER),
    COLUMN(run_record, measures, NUMBER),
    COLUMN(run_record, cpus, NUMBER),
    COLUMN(run_record, rate_hz, NUMBER),
};

static const struct column_schema dropped_columns[] = {
    COLUMN(dropped_record, time_ns, NUMBER),
};

static const struct column_schema segment_columns[] = {
    COLUMN(segment_record, time_ns, NUMBER),
};

static const struct column_schema module_columns[] = {
    COLUMN(module_record, id, DELTA),    COLUMN(module_record, kind, NUMBER),
    COLUMN(module_record, path, STRING), COLUMN(module_record, build_id, BYTES),
    COLUMN(module_record, image, BYTES),
};

static const struct column_schema location_columns[] = {
    COLUMN(location_record, id, DELTA),
    COLUMN(location_record, module, NUMBER),
    COLUMN(location_record, frame_type, NUMBER),
    COLUMN(location_record, address, NUMBER),
};

static const struct column_schema stack_columns[] = {
    COLUMN(stack_record, id, DELTA),
    COLUMN(stack_record, caller, DELTA),
    COLUMN(stack_record, location, DELTA),
};

static const struct column_schema call_columns[] = {
    COLUMN(call_record, id, DELTA),
    COLUMN(call_record, name, STRING),
    COLUMN(call_record, number, NUMBER),
    COLUMN(call_record, file_type, NUMBER),
    COLUMN(call_record, argument_count, NUMBER),
    COLUMN(call_record, arguments[0], DELTA),
    COLUMN(call_record, arguments[1], DELTA),
    COLUMN(call_record, arguments[2], DELTA),
    COLUMN(call_record, arguments[3], DELTA),
    COLUMN(call_record, arguments[4], DELTA),
    COLUMN(call_record, arguments[5], DELTA),
    COLUMN(call_record, file_name, STRING),
    COLUMN(call_record, file_number, DELTA),
    COLUMN(call_record, serves_requests, NUMBER),
};

static const struct column_schema thread_columns[] = {
    COLUMN(thread_record, id, DELTA),
    COLUMN(thread_record, process, DELTA),
    COLUMN(thread_record, pid, DELTA),
    COLUMN(thread_record, tid, DELTA),
    COLUMN(thread_record, name, STRING),
    COLUMN(thread_record, process_name, STRING),
    COLUMN(thread_record, start_state, NUMBER),
    COLUMN(thread_record, cpu, NUMBER),
    COLUMN(thread_record, stack, NUMBER),
    COLUMN(thread_record, kernel_stack, NUMBER),
    COLUMN(thread_record, call, NUMBER),
    COLUMN(thread_record, allowed_cpus, NUMBER),
    COLUMN(thread_record, flags, NUMBER),
    COLUMN(thread_record, owner, NUMBER),
    COLUMN(thread_record, creation_stack, NUMBER),
};

#define KIND(name) (1U << EVENT_##name)
#define LEAVING (KIND(PREEMPT) | KIND(BLOCK) | KIND(EXIT))
#define WITH_OTHER (LEAVING | KIND(WAKE) | KIND(START))
#define WITH_ADDRESS (KIND(SAMPLE) | KIND(ACCESS) | KIND(WATCH))

static const struct column_schema event_columns[] = {
    COLUMN(event_record, kind, NUMBER),
    COLUMN(event_record, time_ns, DELTA),
    COLUMN(event_record, cpu, NUMBER),
    COLUMN(event_record, thread, NUMBER),
    COLUMN_OF(event_record, other, NUMBER, WITH_OTHER),
    COLUMN_OF(event_record, stack, NUMBER,
              (WITH_OTHER & ~KIND(EXIT)) | KIND(SAMPLE) | KIND(ACCESS)),
    COLUMN_OF(event_record, kernel_stack, NUMBER, KIND(BLOCK) | KIND(SAMPLE)),
    COLUMN_OF(event_record, call, NUMBER, KIND(BLOCK)),
    COLUMN_OF(event_record, flags, NUMBER,
              (LEAVING & ~KIND(EXIT)) | KIND(RUN) | KIND(WAKE) | KIND(SAMPLE) | KIND(ACCESS)),
    COLUMN_OF(event_record, amount, DELTA, WITH_ADDRESS | KIND(GAP_END)),
    COLUMN_OF(event_record, cpu_adjust_ns, SIGNED, LEAVING),
    COLUMN_OF(event_record, owner, NUMBER, KIND(BLOCK)),
    COLUMN_OF(event_record, address, NUMBER, WITH_ADDRESS),
    COLUMN_OF(event_record, further_waits, SIGNED, KIND(BLOCK)),
};

static const struct column_schema function_columns[] = {
    COLUMN(function_record, id, DELTA),    COLUMN(function_record, module, NUMBER),
    COLUMN(function_record, name, STRING), COLUMN(function_record, file, STRING),
    COLUMN(function_record, line, NUMBER), COLUMN(function_record, address, NUMBER),
    COLUMN(function_record, size, NUMBER), COLUMN(function_record, identity, NUMBER),
};

static const struct column_schema symbol_columns[] = {
    COLUMN(symbol_record, location, DELTA), COLUMN(symbol_record, function, DELTA),
    COLUMN(symbol_record, file, STRING),    COLUMN(symbol_record, line, NUMBER),
    COLUMN(symbol_record, callee, STRING),
};

static const struct column_schema data_name_columns[] = {
    COLUMN(data_name_record, time_ns, DELTA),     COLUMN(data_name_record, process, NUMBER),
    COLUMN(data_name_record, address, DELTA),     COLUMN(data_name_record, module, NUMBER),
    COLUMN(data_name_record, source, NUMBER),     COLUMN(data_name_record, name, STRING),
    COLUMN(data_name_record, type, STRING),       COLUMN(data_name_record, offset, NUMBER),
    COLUMN(data_name_record, owner_size, NUMBER), COLUMN(data_name_record, owner_offset, NUMBER),
};

static const struct column_schema region_columns[] = {
    COLUMN(region_record, time_ns, DELTA),      COLUMN(region_record, process, NUMBER),
    COLUMN(region_record, kind, NUMBER),        COLUMN(region_record, address, DELTA),
    COLUMN(region_record, size, NUMBER),        COLUMN(region_record, stack, NUMBER),
    COLUMN(region_record, file_name, STRING),   COLUMN(region_record, device, NUMBER),
    COLUMN(region_record, file_number, NUMBER), COLUMN(region_record, file_offset, NUMBER),
};

static const struct column_schema load_columns[] = {
    COLUMN(load_record, time_ns, NUMBER),         COLUMN(load_record, watched_ns, NUMBER),
    COLUMN(load_record, idle_ns, NUMBER),         COLUMN(load_record, throttled_ns, NUMBER),
    COLUMN(load_record, quota_millicpus, NUMBER),
};

static const struct column_schema cpu_columns[] = {
    COLUMN(cpu_record, cpu, NUMBER),
    COLUMN(cpu_record, core, NUMBER),
    COLUMN(cpu_record, socket, NUMBER),
};

static const struct column_schema code_columns[] = {
    COLUMN(code_record, function, DELTA),
    COLUMN(code_record, address, NUMBER),
    COLUMN(code_record, code, BYTES),
};

static const struct column_schema line_columns[] = {
    COLUMN(line_record, function, DELTA),
    COLUMN(line_record, address, DELTA),
    COLUMN(line_record, file, STRING),
    COLUMN(line_record, line, DELTA),
};

static const struct column_schema source_columns[] = {
    COLUMN(source_record, path, STRING),
    COLUMN(source_record, hash, NUMBER),
    COLUMN(source_record, newer_than_code, NUMBER),
};

static const struct column_schema note_columns[] = {
    COLUMN(note_record, text, STRING),
};

static const struct column_schema mark_columns[] = {
    COLUMN(mark_record, time_ns, NUMBER),
    COLUMN(mark_record, paused_ns, NUMBER),
    COLUMN(mark_record, name, STRING),
};

static const struct column_schema progress_columns[] = {
    COLUMN(progress_record, time_ns, NUMBER),
};

static const struct column_schema end_columns[] = {
    COLUMN(end_record, time_ns, NUMBER),      COLUMN(end_record, reason, NUMBER),
    COLUMN(end_record, status, NUMBER),       COLUMN(end_record, walks, NUMBER),
    COLUMN(end_record, walks_missed, NUMBER),
};

#define TABLE(name)                                                                                \
    {                                                                                              \
        sizeof(struct name##_record), G_N_ELEMENTS(name##_columns), name##_columns                 \
    }

const struct table_schema table_schemas[TABLE_LIMIT] = {
    [TABLE_RUN] = TABLE(run),
    [TABLE_SEGMENT] = TABLE(segment),
    [TABLE_MODULES] = TABLE(module),
    [TABLE_LOCATIONS] = TABLE(location),
    [TABLE_STACKS] = TABLE(stack),
    [TABLE_CALLS] = TABLE(call),
    [TABLE_THREADS] = TABLE(thread),
    [TABLE_EVENTS] = TABLE(event),
    [TABLE_FUNCTIONS] = TABLE(function),
    [TABLE_SYMBOLS] = TABLE(symbol),
    [TABLE_CODE] = TABLE(code),
    [TABLE_LINES] = TABLE(line),
    [TABLE_SOURCES] = TABLE(source),
    [TABLE_NOTES] = TABLE(note),
    [TABLE_PROGRESS] = TABLE(progress),
    [TABLE_END] = TABLE(end),
    [TABLE_DATA_NAMES] = TABLE(data_name),
    [TABLE_LOAD] = TABLE(load),
    [TABLE_CPUS] = TABLE(cpu),
    [TABLE_MARKS] = TABLE(mark),
    [TABLE_DROPPED] = TABLE(dropped),
    [TABLE_REGIONS] = TABLE(region),
};
