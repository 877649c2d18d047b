#include "symbols/plt.h"

#include "base/pair_map.h"
#include "symbols/code/arm64_stub.h"
#include "symbols/cursor_extras.h"

/* An entry has 16 bytes, or 8 when it is a bare jump. */
#define ENTRY_BYTES 16
#define SHORT_ENTRY_BYTES 8

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11D "\x41\xbb"
#define JUMP_THROUGH_RIP "\xff\x25"
#define CALL_THROUGH_RIP "\xff\x15"
#define CALL_RELATIVE "\xe8"
#define PUSH_IMMEDIATE "\x68"

#define DISPLACEMENT_BYTES 4

/* How an entry refers to its relocation. */
enum reference {
    BY_SLOT_ADDRESS,
    BY_INDEX,
};

struct plt {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    struct range_table sections;
    bool has_read_entries;
    struct range_table entries; /* to names */
    struct pair_map targets;    /* likewise, from references */
};

static bool is_arm64(const struct plt *plt)
{
    return plt->file->header.e_machine == EM_AARCH64;
}

struct plt *plt_create(const struct elf_file *file, const struct symbol_table *symbols)
{
    struct plt *plt = g_new0(struct plt, 1);
    plt->file = file;
    plt->symbols = symbols;
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if ((file->header.e_machine == EM_X86_64 || is_arm64(plt)) && elf_section_is_plt(&section))
            range_table_add(&plt->sections, section.header.sh_addr,
                            section.header.sh_addr + section.header.sh_size, 0);
    }
    range_table_sort(&plt->sections);
    return plt;
}

void plt_destroy(struct plt *plt)
{
    range_table_deinit(&plt->sections);
    range_table_deinit(&plt->entries);
    pair_map_deinit(&plt->targets);
    g_free(plt);
}

static const char *target_name(const struct plt *plt, Elf_Scn *symbols, const GElf_Rela *relocation)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info);
    if (type == (is_arm64(plt) ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE)) {
        struct table_symbol resolver =
            symbol_table_find(plt->symbols, (uint64_t)relocation->r_addend);
        return resolver.address == (uint64_t)relocation->r_addend ? resolver.name : NULL;
    }
    GElf_Shdr header;
    GElf_Sym symbol;
    bool is_import = is_arm64(plt) ? type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT
                                   : type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
    if (!is_import || !gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(plt->file->elf, header.sh_link, symbol.st_name);
}

static void read_targets(const struct plt *plt, const struct elf_section *section,
                         struct pair_map *targets)
{
    Elf_Data *data = elf_getdata(section->handle, NULL);
    Elf_Scn *symbols = elf_getscn(plt->file->elf, section->header.sh_link);
    bool is_indexed = strcmp(section->name, ".rela.plt") == 0;
    GElf_Rela relocation;
    for (int index = 0; gelf_getrela(data, index, &relocation); index++) {
        const char *name = target_name(plt, symbols, &relocation);
        if (!name || name[0] == '\0')
            continue;
        pair_map_set(targets, BY_SLOT_ADDRESS, relocation.r_offset, (uintptr_t)name);
        if (is_indexed)
            pair_map_set(targets, BY_INDEX, (uint64_t)index, (uintptr_t)name);
    }
}

static bool skip(struct cursor *code, const char *opcode)
{
    size_t size = strlen(opcode);
    if (cursor_left(code) < size || memcmp(code->position, opcode, size) != 0)
        return false;
    cursor_bytes(code, size);
    return true;
}

/* The name for the entry that starts at `offset`, or 0 if none does. */
static uint64_t decode_entry(const struct elf_section *section, uint64_t offset,
                             const struct pair_map *targets)
{
    struct cursor code = cursor_from(section->contents, offset);
    /* With indirect branch tracking, the half of an entry that binds lazily stands apart. */
    if (skip(&code, ENDBR64) && skip(&code, PUSH_IMMEDIATE))
        return pair_map_get(targets, BY_INDEX, cursor_number(&code, 4));
    if (skip(&code, MOVE_TO_R11D))
        cursor_number(&code, 4);
    skip(&code, BND_PREFIX);
    if (!skip(&code, JUMP_THROUGH_RIP))
        return 0;
    uint64_t displacement = (uint64_t)cursor_signed_number(&code, 4);
    uint64_t next =
        section->header.sh_addr + (uint64_t)(code.position - section->contents.position);
    return code.failed ? 0 : pair_map_get(targets, BY_SLOT_ADDRESS, next + displacement);
}

static void add_entries(struct plt *plt, const struct elf_section *section,
                        const struct pair_map *targets)
{
    size_t section_size = cursor_left(&section->contents);
    for (uint64_t offset = 0; offset < section_size; offset += SHORT_ENTRY_BYTES) {
        uint64_t name = decode_entry(section, offset, targets);
        if (!name)
            continue;
        struct cursor second_half = cursor_from(section->contents, offset + SHORT_ENTRY_BYTES);
        bool is_short = cursor_left(&second_half) == 0 || offset % ENTRY_BYTES != 0 ||
                        skip(&second_half, JUMP_THROUGH_RIP);
        uint64_t address = section->header.sh_addr + offset;
        range_table_add(&plt->entries, address,
                        address + (is_short ? SHORT_ENTRY_BYTES : ENTRY_BYTES), name);
    }
}

static void add_arm64_entries(struct plt *plt, const struct elf_section *section)
{
    uint64_t end = section->header.sh_addr + cursor_left(&section->contents);
    for (uint64_t address = section->header.sh_addr; address < end;) {
        struct arm64_stub stub = arm64_stub_at(
            cursor_from(section->contents, address - section->header.sh_addr), address);
        uint64_t name = pair_map_get(&plt->targets, BY_SLOT_ADDRESS, stub.slot_address);
        if (name)
            range_table_add(&plt->entries, address, address + stub.size, name);
        address += stub.size;
    }
}

static void read_entries(struct plt *plt)
{
    for (struct elf_section section = {0}; elf_file_next_section(plt->file, &section);) {
        if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC))
            read_targets(plt, &section, &plt->targets);
    }
    for (struct elf_section section = {0}; elf_file_next_section(plt->file, &section);) {
        if (elf_section_is_plt(&section) && is_arm64(plt))
            add_arm64_entries(plt, &section);
        else if (elf_section_is_plt(&section))
            add_entries(plt, &section, &plt->targets);
    }
    range_table_sort(&plt->entries);
    plt->has_read_entries = true;
}

struct table_symbol plt_find(struct plt *plt, uint64_t address)
{
    if (!plt->has_read_entries && range_table_find(&plt->sections, address))
        read_entries(plt);
    const struct range *entry = range_table_find(&plt->entries, address);
    if (!entry)
        return (struct table_symbol){0};
    return (struct table_symbol){(const char *)(uintptr_t)entry->value, entry->start,
                                 entry->end - entry->start};
}

/* What the instruction that ends at `end` refers to, if it has the opcode and a displacement. */
static bool decode_call(const struct plt *plt, uint64_t end, const char *opcode, uint64_t *target)
{
    struct cursor code = elf_file_bytes_at(plt->file, end - DISPLACEMENT_BYTES - strlen(opcode));
    if (!skip(&code, opcode))
        return false;
    *target = end + (uint64_t)cursor_signed_number(&code, DISPLACEMENT_BYTES);
    return !code.failed;
}

/* Code cannot be decoded backwards, but other bytes would hardly lead exactly to an import. */
const char *plt_callee(struct plt *plt, uint64_t return_address)
{
    uint64_t target = 0;
    bool is_x86_64 = plt->file->header.e_machine == EM_X86_64;
    if (is_arm64(plt))
        target = arm64_call_target(plt->file, return_address);
    if (target || (is_x86_64 && decode_call(plt, return_address, CALL_RELATIVE, &target))) {
        struct table_symbol entry = plt_find(plt, target);
        return entry.address == target ? entry.name : NULL;
    }
    if (!is_x86_64 || !decode_call(plt, return_address, CALL_THROUGH_RIP, &target))
        return NULL;
    if (!plt->has_read_entries)
        read_entries(plt);
    return (const char *)(uintptr_t)pair_map_get(&plt->targets, BY_SLOT_ADDRESS, target);
}
