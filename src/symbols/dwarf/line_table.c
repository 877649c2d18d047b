#include "symbols/dwarf/line_table.h"

#include "symbols/cursor_extras.h"

#include <dwarf.h>

/* Running through this many rows takes about a microsecond. */
#define ROWS_PER_RESUME_POINT 128
#define LAST_OPCODE 255

struct machine {
    struct cursor program;
    uint64_t address;
    uint32_t file;
    uint32_t line;
    bool ends_sequence;
};

struct line_table *line_table_create(const struct debug_sections *sections, uint64_t offset,
                                     const char *build_directory)
{
    struct line_table *table = g_new0(struct line_table, 1);
    if (!line_header_read(&table->header, sections, offset, build_directory))
        g_clear_pointer(&table, line_table_destroy);
    return table;
}

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    line_header_deinit(&table->header);
    g_clear_pointer(&table->resume_points, g_array_unref);
    range_table_deinit(&table->by_code);
    g_free(table);
}

static void start_sequence(struct machine *machine)
{
    machine->address = 0;
    machine->file = 1;
    machine->line = 1;
    machine->ends_sequence = false;
}

static void advance(const struct line_header *header, struct machine *machine,
                    uint64_t instructions)
{
    machine->address += instructions * header->instruction_size;
}

/* Each of these two says whether its opcode makes a row. */
static bool run_extended_opcode(struct machine *machine)
{
    struct cursor operands = cursor_take(&machine->program, cursor_varint(&machine->program));
    uint64_t opcode = cursor_number(&operands, 1);
    if (opcode == DW_LNE_set_address)
        machine->address = cursor_number(&operands, MIN(cursor_left(&operands), sizeof(uint64_t)));
    machine->ends_sequence = opcode == DW_LNE_end_sequence;
    return machine->ends_sequence;
}

static bool run_standard_opcode(const struct line_header *header, struct machine *machine,
                                unsigned opcode)
{
    struct cursor *program = &machine->program;
    switch (opcode) {
    case DW_LNS_copy:
        return true;
    case DW_LNS_advance_pc:
        advance(header, machine, cursor_varint(program));
        break;
    case DW_LNS_advance_line:
        machine->line += (uint32_t)cursor_signed_varint(program);
        break;
    case DW_LNS_set_file:
        machine->file = (uint32_t)cursor_varint(program);
        break;
    case DW_LNS_const_add_pc:
        advance(header, machine, (LAST_OPCODE - header->opcode_base) / header->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_number(program, 2);
        break;
    default:
        for (uint64_t left = cursor_number_at(header->operand_counts, opcode - 1, 1); left; left--)
            cursor_varint(program);
    }
    return false;
}

static bool next_row(const struct line_header *header, struct machine *machine)
{
    if (machine->ends_sequence)
        start_sequence(machine);
    for (const uint8_t *byte; (byte = cursor_bytes(&machine->program, 1));) {
        unsigned opcode = *byte;
        if (opcode >= header->opcode_base) {
            unsigned step = opcode - header->opcode_base;
            advance(header, machine, step / header->line_range);
            machine->line += (uint32_t)(header->line_base + (int)(step % header->line_range));
            return true;
        }
        if (opcode == 0 ? run_extended_opcode(machine)
                        : run_standard_opcode(header, machine, opcode))
            return true;
    }
    return false;
}

/* `machine` is at the first row of a sequence, and is left at its last. */
static void index_sequence(struct line_table *table, struct machine *machine, bool is_live)
{
    while (!machine->ends_sequence) {
        struct machine resume_point = *machine;
        for (size_t row = 0; row < ROWS_PER_RESUME_POINT && !machine->ends_sequence; row++) {
            if (!next_row(&table->header, machine))
                return;
        }
        if (is_live) {
            range_table_add(&table->by_code, resume_point.address, machine->address,
                            table->resume_points->len);
            g_array_append_val(table->resume_points, resume_point);
        }
    }
}

static void index_program(struct line_table *table, const struct elf_file *file)
{
    table->resume_points = g_array_new(false, false, sizeof(struct machine));
    struct machine machine = {.program = table->header.program, .ends_sequence = true};
    while (next_row(&table->header, &machine))
        index_sequence(table, &machine, elf_file_is_code(file, machine.address));
    range_table_sort(&table->by_code);
}

/* Adds rows until the sequence or the stretch ends, and returns the address reached. */
static uint64_t add_rows(struct line_table *table, struct machine machine, struct code_map *map,
                         struct string_table *strings)
{
    while (!machine.ends_sequence && machine.address < map->address + map->size) {
        struct machine row = machine;
        if (!next_row(&table->header, &machine))
            break;
        if (machine.address > MAX(row.address, map->address))
            code_map_add_line(map, row.address, line_header_file(&table->header, row.file, strings),
                              row.line);
    }
    code_map_add_line(map, machine.address, 0, 0);
    return machine.address;
}

void line_table_fill(struct line_table *table, const struct elf_file *file, struct code_map *map,
                     struct string_table *strings)
{
    if (!table->resume_points)
        index_program(table, file);
    for (uint64_t address = map->address; address < map->address + map->size;) {
        const struct range *range = range_table_find_from(&table->by_code, address);
        if (!range)
            break;
        struct machine machine = g_array_index(table->resume_points, struct machine, range->value);
        uint64_t reached = add_rows(table, machine, map, strings);
        address = MAX(reached, range->end);
    }
}
