#include "symbols/probe_places.h"

#include "symbols/code/operation.h"

enum {
    /* Enough for jemalloc, whose first branches come after some hashing. */
    SKIPPED_INSTRUCTION_LIMIT = 16
};

static uint64_t registers_of_call(size_t argument_count)
{
    static const int arguments[] = {ARGUMENT_REGISTERS};
    uint64_t registers = CALLEE_SAVED_REGISTERS | UINT64_C(1) << REGISTER_STACK_POINTER;
    for (size_t i = 0; i < argument_count; i++)
        registers |= UINT64_C(1) << arguments[i];
    return registers;
}

static bool is_emulated(const struct operation *operation)
{
    if (operation->kind == OPERATION_PUSH)
        return operation->first.kind == OPERAND_REGISTER;
    return (operation->kind == OPERATION_BRANCH || operation->kind == OPERATION_JUMP) &&
           operation->destination;
}

/* The kernel emulates a few instructions and steps through the others, which in a virtual machine
 * costs ten times as much. On arm64 a later place may come after the return address is signed. */
static uint64_t cheapest_place(const struct elf_file *file, uint64_t start, size_t argument_count)
{
    g_autofree struct listing *code = g_new(struct listing, 1);
    if (IS_ARM64 || !listing_init(code, file, start))
        return start;
    uint64_t address = start;
    for (int count = 0; count < SKIPPED_INSTRUCTION_LIMIT; count++) {
        struct operation operation = listing_operation(code, address);
        if (is_emulated(&operation))
            return address;
        if (!operation.may_fall_through || operation.destination ||
            listing_effects(code, address).written_registers & registers_of_call(argument_count))
            break;
        address = operation.next;
    }
    return start;
}

static uint64_t file_offset_of(const struct elf_file *file, uint64_t address)
{
    struct cursor bytes = elf_file_bytes_at(file, address);
    return cursor_left(&bytes) ? (uint64_t)(bytes.position - file->contents.position) : 0;
}

/* Global symbols come last, so they take the place of local ones. */
void probe_places_find(const struct elf_file *file, struct probe_place *places, size_t count)
{
    struct elf_section section =
        elf_file_section(file, elf_file_has_section(file, ".symtab") ? ".symtab" : ".dynsym");
    if (file->header.e_machine != NATIVE_ELF_MACHINE || cursor_left(&section.contents) == 0)
        return;
    Elf_Data *data = elf_getdata(section.handle, NULL);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_strptr(file->elf, section.header.sh_link, symbol.st_name);
        for (struct probe_place *place = places; name && place < places + count; place++) {
            if (*name == *place->function && strcmp(name, place->function) == 0)
                place->file_offset = file_offset_of(
                    file, cheapest_place(file, symbol.st_value, place->argument_count));
        }
    }
}
