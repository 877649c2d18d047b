#include "symbols/dwarf/line_header.h"

#include "symbols/cursor_extras.h"
#include "symbols/dwarf/source_path.h"

#include <dwarf.h>

#define MD5_BYTES 16

/* A directory or a file. */
struct path_entry {
    const char *name;
    uint64_t directory;
    uint32_t path; /* in the string table, once it has been asked for */
};

struct header_reader {
    struct cursor bytes;
    const struct debug_sections *sections;
    size_t offset_size;
};

struct field {
    const char *text;
    uint64_t number;
};

static const char *read_indirect_string(struct header_reader *reader, enum debug_section section)
{
    uint64_t offset = cursor_number(&reader->bytes, reader->offset_size);
    struct cursor strings = cursor_from(reader->sections->bytes[section], offset);
    /* These sections are known to end with the end of a string. */
    return cursor_left(&strings) > 0 ? (const char *)strings.position : NULL;
}

static struct field read_field(struct header_reader *reader, uint64_t form)
{
    struct cursor *bytes = &reader->bytes;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.text = cursor_string(bytes)};
    case DW_FORM_line_strp:
        return (struct field){.text = read_indirect_string(reader, DEBUG_LINE_STR)};
    case DW_FORM_strp:
        return (struct field){.text = read_indirect_string(reader, DEBUG_STR)};
    case DW_FORM_udata:
        return (struct field){.number = cursor_varint(bytes)};
    case DW_FORM_data1:
        return (struct field){.number = cursor_number(bytes, 1)};
    case DW_FORM_data2:
        return (struct field){.number = cursor_number(bytes, 2)};
    case DW_FORM_data4:
        return (struct field){.number = cursor_number(bytes, 4)};
    case DW_FORM_data8:
        return (struct field){.number = cursor_number(bytes, 8)};
    case DW_FORM_data16:
        cursor_bytes(bytes, MD5_BYTES);
        break;
    case DW_FORM_block:
        cursor_bytes(bytes, cursor_varint(bytes));
        break;
    default:
        cursor_fail(bytes);
    }
    return (struct field){0};
}

/* DWARF 5 describes the fields of its entries first. */
static void read_described_entries(struct header_reader *reader, GArray *entries)
{
    uint64_t field_count = cursor_number(&reader->bytes, 1);
    const struct cursor description = reader->bytes;
    for (uint64_t index = 0; index < 2 * field_count; index++)
        cursor_varint(&reader->bytes);

    uint64_t count = cursor_varint(&reader->bytes);
    for (; count > 0 && field_count > 0 && !reader->bytes.failed; count--) {
        struct path_entry entry = {0};
        struct cursor fields = description;
        for (uint64_t index = 0; index < field_count; index++) {
            uint64_t content = cursor_varint(&fields);
            struct field field = read_field(reader, cursor_varint(&fields));
            if (content == DW_LNCT_path)
                entry.name = field.text;
            else if (content == DW_LNCT_directory_index)
                entry.directory = field.number;
        }
        g_array_append_val(entries, entry);
    }
}

/* Before DWARF 5, entries count from 1 and end with an empty name. */
static void read_fixed_entries(struct cursor *bytes, GArray *entries, bool are_files)
{
    g_array_set_size(entries, 1);
    for (const char *name; *(name = cursor_string(bytes)) != '\0';) {
        struct path_entry entry = {.name = name};
        if (are_files) {
            entry.directory = cursor_varint(bytes);
            cursor_varint(bytes); /* time */
            cursor_varint(bytes); /* size */
        }
        g_array_append_val(entries, entry);
    }
}

static void read_paths(struct line_header *header, struct header_reader *reader)
{
    if (header->version < 5) {
        read_fixed_entries(&reader->bytes, header->directories, false);
        read_fixed_entries(&reader->bytes, header->files, true);
        return;
    }
    read_described_entries(reader, header->directories);
    read_described_entries(reader, header->files);
    /* Directory 0 repeats the build directory, and must not be joined to itself. */
    if (header->directories->len > 0) {
        struct path_entry *first = &g_array_index(header->directories, struct path_entry, 0);
        if (!header->build_directory || g_strcmp0(first->name, header->build_directory) == 0)
            header->build_directory = g_steal_pointer(&first->name);
    }
}

bool line_header_read(struct line_header *header, const struct debug_sections *sections,
                      uint64_t offset, const char *build_directory)
{
    header->build_directory = build_directory;
    header->directories = g_array_new(false, true, sizeof(struct path_entry));
    header->files = g_array_new(false, true, sizeof(struct path_entry));

    struct header_reader reader = {.sections = sections, .offset_size = 4};
    struct cursor section = cursor_from(sections->bytes[DEBUG_LINE], offset);
    uint64_t size = cursor_number(&section, reader.offset_size);
    if (size == DWARF3_LENGTH_64_BIT) {
        reader.offset_size = 8;
        size = cursor_number(&section, reader.offset_size);
    }
    struct cursor table = cursor_take(&section, size);
    header->version = (uint16_t)cursor_number(&table, 2);
    if (header->version >= 5)
        cursor_bytes(&table, 2); /* sizes of an address and a segment */
    reader.bytes = cursor_take(&table, cursor_number(&table, reader.offset_size));
    header->program = table;

    header->instruction_size = (uint8_t)cursor_number(&reader.bytes, 1);
    if (header->version >= 4)
        cursor_bytes(&reader.bytes, 1); /* operations per instruction, for VLIW machines */
    cursor_bytes(&reader.bytes, 1);     /* whether rows start as statements */
    header->line_base = (int8_t)cursor_signed_number(&reader.bytes, 1);
    header->line_range = (uint8_t)cursor_number(&reader.bytes, 1);
    header->opcode_base = (uint8_t)cursor_number(&reader.bytes, 1);
    header->operand_counts = cursor_take(&reader.bytes, (uint64_t)header->opcode_base - 1);
    read_paths(header, &reader);
    return !reader.bytes.failed && header->version >= 2 && header->version <= 5 &&
           header->line_range != 0;
}

void line_header_deinit(struct line_header *header)
{
    g_clear_pointer(&header->directories, g_array_unref);
    g_clear_pointer(&header->files, g_array_unref);
}

uint32_t line_header_file(struct line_header *header, uint64_t index, struct string_table *strings)
{
    if (index >= header->files->len)
        return 0;
    struct path_entry *file = &g_array_index(header->files, struct path_entry, index);
    if (file->path == 0 && file->name && file->directory < header->directories->len) {
        const char *directory =
            g_array_index(header->directories, struct path_entry, file->directory).name;
        g_autofree char *path = source_path(header->build_directory, directory, file->name);
        file->path = string_table_add(strings, path);
    }
    return file->path;
}
