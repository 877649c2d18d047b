/* An ELF file as the unwinder sees it: its segments and its unwind rules. Rules are worked out on
 * demand and kept, so each address of a file is looked up once however many processes map it.
 * A binary belongs to one thread. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/elf_file.h"
#include "symbols/unwind/linkage.h"
#include "symbols/unwind/rule.h"

struct binary;

/* NULL unless `fd` is an ELF file. It must stay open while the binary lives. */
struct binary *binary_create(int fd);
void binary_destroy(struct binary *binary);

const struct elf_file *binary_file(const struct binary *binary);
/* The size of the build id, which is 0 when there is none. */
size_t binary_build_id(const struct binary *binary, const uint8_t **build_id);
/* The file's own virtual address for a byte of it; false if no segment holds that byte. */
bool binary_address_of(const struct binary *binary, uint64_t file_offset, uint64_t *address);
/* The file's own address for the byte that is `distance` past a mapping of its code, if that byte
 * is in its writable data; else 0. The mapping starts at `file_offset`. */
uint64_t binary_data_address(const struct binary *binary, uint64_t file_offset, uint64_t distance);

struct unwind_rule binary_rule(struct binary *binary, uint64_t address);
/* The call frame information behind the rule, to be freed with free; NULL if there is none. */
Dwarf_Frame *binary_row(struct binary *binary, uint64_t address);

/* The extent of the function that holds `address`, by its unwind information; NULL if it has none.
 */
const struct range *binary_function(struct binary *binary, uint64_t address);
/* How far the frame pointer is above the stack pointer at `address`. False if that varies. */
bool binary_frame_depth(struct binary *binary, uint64_t address, uint64_t *depth);
struct linkage *binary_linkage(struct binary *binary);
/* Whether code may return to the byte after `address`. */
bool binary_may_return_to(struct binary *binary, uint64_t address);

/* Whether a new thread's first instructions, which it shares with its maker, hold `address`. */
bool binary_is_after_clone(const struct binary *binary, uint64_t address);

/* For code that has no unwind information by design, such as a JIT's. */
static inline struct unwind_rule frame_pointer_rule(void)
{
    return (struct unwind_rule){.anchor_offset = 16,
                                .frame_pointer_offset = -8,
                                .return_offset = -8,
                                .flags = RULE_FROM_FRAME_POINTER};
}

/* For a frame of a known size, with its return address, that leaves the frame pointer alone. */
static inline struct unwind_rule plain_rule(int32_t frame_size)
{
    return (struct unwind_rule){.anchor_offset = frame_size, .return_offset = -8};
}
