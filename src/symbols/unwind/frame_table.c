#include "symbols/unwind/frame_table.h"

/* libdw looks for the index only among the sections before .eh_frame, and gold and BOLT put it
 * after. It then reads and keeps every entry: 60 ms and 100 MB for LLVM. */
static bool hides_index(const struct elf_file *file)
{
    struct elf_section frames = elf_file_section(file, ".eh_frame");
    struct elf_section index = elf_file_section(file, ".eh_frame_hdr");
    return file->header.e_ident[EI_CLASS] == ELFCLASS64 && frames.handle && index.handle &&
           elf_ndxscn(index.handle) > elf_ndxscn(frames.handle) &&
           index.header.sh_addr - index.header.sh_offset ==
               frames.header.sh_addr - frames.header.sh_offset;
}

/* Without section headers, libdw finds the index through its program header. */
static void open_without_sections(struct frame_table *table, int fd)
{
    table->mapping = g_mapped_file_new_from_fd(fd, true, NULL); /* changes stay private */
    size_t size = table->mapping ? g_mapped_file_get_length(table->mapping) : 0;
    if (size < sizeof(Elf64_Ehdr))
        return;
    Elf64_Ehdr *header = (Elf64_Ehdr *)g_mapped_file_get_contents(table->mapping);
    header->e_shoff = 0;
    header->e_shnum = 0;
    header->e_shstrndx = 0;
    table->without_sections = elf_memory((char *)header, size);
    table->cfi = dwarf_getcfi_elf(table->without_sections);
}

void frame_table_init(struct frame_table *table, const struct elf_file *file, int fd)
{
    *table = (struct frame_table){0};
    if (hides_index(file))
        open_without_sections(table, fd);
    if (!table->cfi)
        table->cfi = dwarf_getcfi_elf(file->elf);
}

void frame_table_deinit(struct frame_table *table)
{
    dwarf_cfi_end(table->cfi);
    elf_end(table->without_sections);
    g_clear_pointer(&table->mapping, g_mapped_file_unref);
}
