/* An ELF file mapped into memory. It holds no descriptor, and every span of bytes that it hands
 * out lies inside the file and lives as long as it does. */
#pragma once

#include "base/cursor.h"
#include "symbols/range_table.h"

#include <gelf.h>
#include <glib.h>
#include <sys/stat.h>

struct elf_file {
    Elf *elf;
    GElf_Ehdr header;
    struct cursor contents;
    char *path;
    char *build_id;     /* in hexadecimal; NULL when it has none */
    struct stat status; /* when it was mapped */
    GBytes *image;      /* owns the contents */
    struct range_table executable_sections;
};

struct elf_section {
    Elf_Scn *handle; /* NULL when there is no such section */
    GElf_Shdr header;
    const char *name;
    struct cursor contents; /* as stored; empty when the file lacks them */
};

/* `path` only names the file. */
struct elf_file *elf_file_from_fd(int fd, const char *path, GError **error);
/* NULL unless `path` is a regular file in ELF format. */
struct elf_file *elf_file_open(const char *path);
/* NULL unless `image` is in ELF format. */
struct elf_file *elf_file_from_bytes(GBytes *image, const char *path);
void elf_file_close(struct elf_file *file);
typedef struct elf_file ElfFile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_close)

/* Steps through the sections, starting from a zeroed `section`. */
bool elf_file_next_section(const struct elf_file *file, struct elf_section *section);
struct elf_section elf_file_section(const struct elf_file *file, const char *name);
bool elf_file_has_section(const struct elf_file *file, const char *name);
bool elf_section_is_plt(const struct elf_section *section);
/* False unless an executable section holds `address`. */
bool elf_file_code_section(const struct elf_file *file, uint64_t address,
                           struct elf_section *section);

/* From `address` to the end of what the file holds of its segment; empty outside every segment. */
struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address);

/* Whether `address` is in the code. A linker leaves the debug information of the functions that it
 * discards in the file, at address 0 or another one outside the code. */
bool elf_file_is_code(const struct elf_file *file, uint64_t address);

/* Whether `status` describes this same file with other contents. Its mapping must then be left
 * alone: it shows the new contents, and faults where the file has become shorter. */
bool elf_file_was_overwritten(const struct elf_file *file, const struct stat *status);
/* The same question, for the file that is now at its path. NULL was not overwritten. */
bool elf_file_was_overwritten_at_path(const struct elf_file *file);

/* A number that differs between any two files, and between two versions of one. */
uint64_t elf_file_stamp(const struct elf_file *file);

/* Takes the pages that have been read out of the resident set. They come back when needed.
 * Not for a file made from bytes; NULL is ignored. */
void elf_file_release_pages(const struct elf_file *file);

/* Bytes in lower-case hexadecimal, as build ids are written. Free it with g_free. */
char *hexadecimal(struct cursor bytes);
