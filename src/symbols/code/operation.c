#include "symbols/code/operation.h"

#include "symbols/cursor_extras.h"

static bool find_segment(const struct elf_file *file, uint64_t address, GElf_Phdr *segment)
{
    for (int index = 0; gelf_getphdr(file->elf, index, segment); index++) {
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

bool listing_init(struct listing *code, const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    if (file->header.e_machine != NATIVE_ELF_MACHINE || !find_segment(file, address, &segment) ||
        !(segment.p_flags & PF_X))
        return false;
    code->file = file;
    code->start = segment.p_vaddr;
    code->bytes = cursor_slice(file->contents, segment.p_offset, segment.p_filesz);
    memset(code->addresses, 0, sizeof code->addresses);
    return true;
}

struct cursor listing_bytes(const struct listing *code, uint64_t address)
{
    return cursor_from(code->bytes, address - code->start);
}

bool listing_constant(const struct listing *code, uint64_t address, size_t size, uint64_t *number)
{
    GElf_Phdr segment;
    if (!find_segment(code->file, address, &segment) || segment.p_flags & PF_W)
        return false;
    *number = cursor_number_at(elf_file_bytes_at(code->file, address), 0, size);
    return true;
}

struct operation listing_operation(struct listing *code, uint64_t address)
{
    size_t place = address % REMEMBERED_OPERATIONS;
    if (address == 0 || code->addresses[place] != address) {
        code->addresses[place] = address;
        code->operations[place] = listing_decode(code, address);
    }
    return code->operations[place];
}
