#include "model/calls.h"

#include <sys/stat.h>

void call_reader_init(struct call_reader *reader, struct profile *profile)
{
    *reader = (struct call_reader){profile};
    id_map_init(&reader->ids);
    struct call none = {.name = "", .file_name = ""};
    g_array_append_val(profile->calls, none);
}

void call_reader_deinit(struct call_reader *reader)
{
    id_map_deinit(&reader->ids);
    pair_map_deinit(&reader->forms);
    pair_map_deinit(&reader->files);
    pair_map_deinit(&reader->indexes);
}

void call_reader_read(struct call_reader *reader, const struct call_record *record)
{
    struct code *code = &reader->profile->code;
    struct call call = {
        .name = *record->name ? code_intern(code, record->name)
                              : code_intern_printf(code, "syscall_%u", record->number),
        .file_type = record->file_type & S_IFMT,
        .file_name = code_intern(code, record->file_name),
        .file_number = record->file_number,
        .serves_requests = record->serves_requests,
        .only_sleeps =
            record->argument_count && linux_call_only_sleeps(record->name, record->arguments),
    };
    if (record->argument_count)
        call.target = linux_call_target(call.name, call.file_type);
    if (call.target != TARGET_NONE)
        call.argument =
            call.target == TARGET_FUTEX ? record->arguments[0] : (uint32_t)record->arguments[0];
    if (call.target == TARGET_FUTEX)
        call.traits = futex_traits(record->arguments);
    uint64_t form =
        pair_map_number(&reader->forms, (uintptr_t)call.name,
                        (uint64_t)call.traits << 32 | call.file_type | call.only_sleeps);
    uint32_t file = pair_map_number(&reader->files, (uintptr_t)call.file_name, call.file_number);
    uint32_t index = pair_map_number(&reader->indexes, form << 32 | file, call.argument);
    if (index == reader->profile->calls->len)
        g_array_append_val(reader->profile->calls, call);
    id_map_add(&reader->ids, record->id, index);
}
