#include "symbols/unwind/binary.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/pair_map.h"
#include "symbols/unwind/cfi.h"

enum {
    /* The dynamic loader's entry code has no unwind information; its last call is 58 bytes in. */
    ENTRY_CODE_SIZE = 96,
    /* glibc's clone and clone3 have none from their system call to their return, 9 bytes on. */
    CLONE_TAIL_SIZE = 12,
};

struct binary {
    Elf *elf;
    GArray *segments; /* GElf_Phdr, the executable ones */
    uint64_t entry_address;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf;
    bool looked_for_debug_frame;
    struct pair_map rules;
};

struct binary *binary_create(int fd)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    size_t segment_count = 0;
    if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &segment_count) != 0) {
        elf_end(elf);
        return NULL;
    }
    struct binary *binary = g_new(struct binary, 1);
    *binary = (struct binary){
        .elf = elf,
        .segments = g_array_new(false, false, sizeof(GElf_Phdr)),
        .entry_address = header.e_entry,
        .eh_frame = dwarf_getcfi_elf(elf),
    };
    for (size_t i = 0; i < segment_count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_LOAD &&
            segment.p_flags & PF_X)
            g_array_append_val(binary->segments, segment);
    }
    return binary;
}

void binary_destroy(struct binary *binary)
{
    pair_map_deinit(&binary->rules);
    dwarf_end(binary->dwarf);
    dwarf_cfi_end(binary->eh_frame);
    g_array_unref(binary->segments);
    elf_end(binary->elf);
    g_free(binary);
}

size_t binary_build_id(const struct binary *binary, const uint8_t **build_id)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &bytes);
    *build_id = bytes;
    return size > 0 ? (size_t)size : 0;
}

bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
    for (guint i = 0; i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        if (file_offset - segment->p_offset < segment->p_filesz) {
            *address = file_offset - segment->p_offset + segment->p_vaddr;
            return true;
        }
    }
    return false;
}

static bool code_is(const struct binary *binary, uint64_t address, const char *expected)
{
    size_t file_size = 0;
    const char *file = elf_rawfile(binary->elf, &file_size);
    size_t size = strlen(expected);
    for (guint i = 0; file && i < binary->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(binary->segments, GElf_Phdr, i);
        uint64_t offset = address - segment->p_vaddr + segment->p_offset;
        if (address - segment->p_vaddr < segment->p_filesz && offset < file_size)
            return file_size - offset >= size && memcmp(file + offset, expected, size) == 0;
    }
    return false;
}

/* Steps through the sections: `*section` starts as NULL. Returns NULL after the last. */
static const char *next_section(const struct binary *binary, Elf_Scn **section, GElf_Shdr *header)
{
    size_t names = 0;
    *section = elf_nextscn(binary->elf, *section);
    if (!*section || !gelf_getshdr(*section, header) || elf_getshdrstrndx(binary->elf, &names) != 0)
        return NULL;
    const char *name = elf_strptr(binary->elf, names, header->sh_name);
    return name ? name : "";
}

/* Opening DWARF decompresses all of it, so that is done only for a file that has the section. */
static Dwarf_CFI *debug_frame(struct binary *binary)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    while (!binary->looked_for_debug_frame) {
        const char *name = next_section(binary, &section, &header);
        if (name && g_str_has_suffix(name, "debug_frame"))
            binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
        binary->looked_for_debug_frame = !name || binary->dwarf;
    }
    return dwarf_getcfi(binary->dwarf);
}

Dwarf_Frame *binary_row(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(binary->eh_frame, address, &row) == 0 ||
        dwarf_cfi_addrframe(debug_frame(binary), address, &row) == 0)
        return row;
    return NULL;
}

/* libdw keeps its error numbers private, so compare with that of an address that is surely absent.
 */
static bool has_malformed_row(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (!binary->eh_frame || dwarf_cfi_addrframe(binary->eh_frame, UINT64_MAX, &row) == 0) {
        free(row);
        return false;
    }
    int absent = dwarf_errno();
    return dwarf_cfi_addrframe(binary->eh_frame, address, &row) != 0 && dwarf_errno() != absent;
}

static struct unwind_rule plain_rule(int32_t frame_size)
{
    return (struct unwind_rule){.anchor_offset = frame_size, .return_offset = -8};
}

/* lld and mold describe no PLT, and no linker describes _init and _fini. Their code is fixed. */
static bool find_linker_rule(const struct binary *binary, uint64_t address,
                             struct unwind_rule *rule)
{
    static const char endbr64[] = "\xf3\x0f\x1e\xfa";
    static const char lower_stack_by_8[] = "\x48\x83\xec\x08";
    static const char ret[] = "\xc3";
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(binary, &section, &header));) {
        if (!(header.sh_flags & SHF_EXECINSTR) || address - header.sh_addr >= header.sh_size)
            continue;
        if (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0) {
            *rule = plain_rule(8);
            return true;
        }
        bool outside_frame = code_is(binary, address, endbr64) || code_is(binary, address, ret) ||
                             code_is(binary, address, lower_stack_by_8);
        *rule = plain_rule(outside_frame ? 8 : 16);
        return strcmp(name, ".init") == 0 || strcmp(name, ".fini") == 0;
    }
    return false;
}

/* glibc ends clone's information before its system call, where it would be wrong for the child.
 * For the parent, the row before that instruction holds to the return. */
static Dwarf_Frame *row_before_clone(struct binary *binary, uint64_t address)
{
    for (uint64_t call = address; address - call < CLONE_TAIL_SIZE; call--) {
        if (code_is(binary, call, "\x0f\x05\x48\x85\xc0")) /* syscall; test rax, rax */
            return binary_row(binary, call - 1);
    }
    return NULL;
}

static struct unwind_rule work_out_rule(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *row = binary_row(binary, address);
    if (!row && has_malformed_row(binary, address))
        return unwind_stop_rule(UNWIND_BAD_INFORMATION);
    if (!row)
        row = row_before_clone(binary, address);

    struct unwind_rule rule;
    if (row) {
        rule = cfi_compact(row, address);
        free(row);
        return rule;
    }
    if (find_linker_rule(binary, address, &rule))
        return rule;
    if (binary->entry_address && address - binary->entry_address < ENTRY_CODE_SIZE)
        return unwind_stop_rule(UNWIND_ENTRY);
    /* Where only some code lacks information, it is hand-written, and following its frame pointer
     * would skip callers without a sign. A file with none at all, such as Go's, relies on them. */
    if (!binary->eh_frame && !binary->dwarf)
        return frame_pointer_rule();
    return unwind_stop_rule(UNWIND_NO_INFORMATION);
}

struct unwind_rule binary_rule(struct binary *binary, uint64_t address)
{
    union unwind_rule_bits known = {.bits = pair_map_get(&binary->rules, address, 0)};
    if (known.bits == 0) {
        known.rule = work_out_rule(binary, address);
        pair_map_set(&binary->rules, address, 0, known.bits);
    }
    return known.rule;
}
