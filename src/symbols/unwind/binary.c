#include "symbols/unwind/binary.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <glib.h>
#include <stdlib.h>

#include "base/pair_map.h"
#include "symbols/code/operation.h"
#include "symbols/eh_frame.h"
#include "symbols/unwind/cfi.h"
#include "symbols/unwind/frame_code.h"
#include "symbols/unwind/frame_depth.h"
#include "symbols/unwind/frame_table.h"
#include "symbols/unwind/stock_code.h"

enum {
    /* The dynamic loader's entry code has no unwind information; its last call is 58 bytes in. */
    ENTRY_CODE_SIZE = 96
};

enum fact {
    FACT_FRAME_DEPTH, /* plus FACT_YES */
    FACT_RETURN_PLACE,
};

enum {
    FACT_NO = 1,
    FACT_YES,
};

struct binary {
    int fd;
    struct elf_file *file;
    GArray *segments; /* GElf_Phdr, the executable ones */
    struct frame_table eh_frame;
    Dwarf *dwarf;
    bool looked_for_debug_frame;
    struct pair_map rules;
    struct pair_map frame_stages;
    bool has_read_functions;
    struct range_table functions;
    struct linkage *linkage;
    struct pair_map facts; /* by address and enum fact */
};

struct binary *binary_create(int fd)
{
    struct elf_file *file = elf_file_from_fd(fd, "", NULL);
    if (!file)
        return NULL;
    struct binary *binary = g_new(struct binary, 1);
    *binary = (struct binary){
        .fd = fd,
        .file = file,
        .segments = g_array_new(false, false, sizeof(GElf_Phdr)),
    };
    frame_table_init(&binary->eh_frame, file, fd);
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            g_array_append_val(binary->segments, segment);
    }
    return binary;
}

void binary_destroy(struct binary *binary)
{
    pair_map_deinit(&binary->rules);
    pair_map_deinit(&binary->frame_stages);
    pair_map_deinit(&binary->facts);
    g_clear_pointer(&binary->linkage, linkage_destroy);
    range_table_deinit(&binary->functions);
    dwarf_end(binary->dwarf);
    frame_table_deinit(&binary->eh_frame);
    g_array_unref(binary->segments);
    elf_file_close(binary->file);
    g_free(binary);
}

const struct elf_file *binary_file(const struct binary *binary)
{
    return binary->file;
}

size_t binary_build_id(const struct binary *binary, const uint8_t **build_id)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(binary->file->elf, &bytes);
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

uint64_t binary_data_address(const struct binary *binary, uint64_t file_offset, uint64_t distance)
{
    uint64_t address = 0;
    for (guint i = 0; i < binary->segments->len && !address; i++) {
        const GElf_Phdr *code = &g_array_index(binary->segments, GElf_Phdr, i);
        if (file_offset < code->p_offset + code->p_filesz)
            address = code->p_vaddr - code->p_offset + file_offset + distance;
    }
    GElf_Phdr data;
    for (int index = 0; gelf_getphdr(binary->file->elf, index, &data); index++) {
        if (data.p_type == PT_LOAD && data.p_flags & PF_W && address - data.p_vaddr < data.p_memsz)
            return address;
    }
    return 0;
}

/* Opening DWARF decompresses all of it, so that is done only for a file that has the section. */
static Dwarf_CFI *debug_frame(struct binary *binary)
{
    if (!binary->looked_for_debug_frame && (elf_file_has_section(binary->file, ".debug_frame") ||
                                            elf_file_has_section(binary->file, ".zdebug_frame")))
        binary->dwarf = dwarf_begin(binary->fd, DWARF_C_READ);
    binary->looked_for_debug_frame = true;
    return dwarf_getcfi(binary->dwarf);
}

Dwarf_Frame *binary_row(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (dwarf_cfi_addrframe(binary->eh_frame.cfi, address, &row) == 0 ||
        dwarf_cfi_addrframe(debug_frame(binary), address, &row) == 0)
        return row;
    return NULL;
}

/* libdw keeps its error numbers private, so compare with that of an address that is surely absent.
 */
static bool has_malformed_row(struct binary *binary, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (!binary->eh_frame.cfi || dwarf_cfi_addrframe(binary->eh_frame.cfi, UINT64_MAX, &row) == 0) {
        free(row);
        return false;
    }
    int absent = dwarf_errno();
    return dwarf_cfi_addrframe(binary->eh_frame.cfi, address, &row) != 0 && dwarf_errno() != absent;
}

bool binary_is_after_clone(const struct binary *binary, uint64_t address)
{
    return stock_code_before_clone(binary->file, address) != 0;
}

static struct unwind_rule work_out_rule(struct binary *binary, uint64_t address)
{
    /* On arm64, the information says so only from the second instruction on. */
    uint64_t entry_address = binary->file->header.e_entry;
    if (IS_ARM64 && entry_address && address == entry_address)
        return unwind_stop_rule(UNWIND_ENTRY);
    Dwarf_Frame *row = binary_row(binary, address);
    if (!row && has_malformed_row(binary, address))
        return unwind_stop_rule(UNWIND_BAD_INFORMATION);
    uint64_t before_clone = row ? 0 : stock_code_before_clone(binary->file, address);
    if (before_clone)
        row = binary_row(binary, before_clone);

    struct unwind_rule rule;
    if (row) {
        struct unwind_rule described = cfi_compact(row, address);
        free(row);
        bool is_overruled = frame_code_is_surer(address, described) &&
                            frame_code_rule(binary->file, &binary->frame_stages, address, &rule);
        return is_overruled ? rule : described;
    }
    if (stock_code_rule(binary->file, address, &rule))
        return rule;
    if (entry_address && address - entry_address < ENTRY_CODE_SIZE)
        return unwind_stop_rule(UNWIND_ENTRY);
    if (frame_code_rule(binary->file, &binary->frame_stages, address, &rule))
        return rule;
    /* What is left may be hand-written, and following its frame pointer would skip callers without
     * a sign. But a file with no information at all, such as Go's, relies on them. */
    if (!binary->eh_frame.cfi && !binary->dwarf)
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

const struct range *binary_function(struct binary *binary, uint64_t address)
{
    if (!binary->has_read_functions)
        eh_frame_read_ranges(binary->file, &binary->functions);
    binary->has_read_functions = true;
    return range_table_find(&binary->functions, address);
}

bool binary_frame_depth(struct binary *binary, uint64_t address, uint64_t *depth)
{
    uint64_t fact = pair_map_get(&binary->facts, address, FACT_FRAME_DEPTH);
    if (!fact) {
        const struct range *function = binary_function(binary, address);
        bool is_fixed = function && frame_depth_at(binary->file, function, address, depth);
        fact = is_fixed ? FACT_YES + *depth : FACT_NO;
        pair_map_set(&binary->facts, address, FACT_FRAME_DEPTH, fact);
    }
    *depth = fact - FACT_YES;
    return fact != FACT_NO;
}

struct linkage *binary_linkage(struct binary *binary)
{
    if (!binary->linkage)
        binary->linkage = linkage_create(binary->file);
    return binary->linkage;
}

bool binary_may_return_to(struct binary *binary, uint64_t address)
{
    uint64_t fact = pair_map_get(&binary->facts, address, FACT_RETURN_PLACE);
    if (!fact) {
        struct listing code;
        bool follows_call = listing_init(&code, binary->file, address) &&
                            listing_may_follow_call(&code, address + 1);
        fact =
            follows_call || binary_rule(binary, address).flags & RULE_SIGNAL ? FACT_YES : FACT_NO;
        pair_map_set(&binary->facts, address, FACT_RETURN_PLACE, fact);
    }
    return fact == FACT_YES;
}
