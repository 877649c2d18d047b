#include "symbols/elf_file.h"

#include "base/cleanup.h"
#include "base/error.h"
#include "symbols/cursor_extras.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <xxhash.h>

/* Linkers write 8 to 32 bytes. A shorter id identifies nothing; a longer one is no file name. */
#define MINIMUM_BUILD_ID_BYTES 4
#define MAXIMUM_BUILD_ID_BYTES 64

char *hexadecimal(struct cursor bytes)
{
    GString *text = g_string_new(NULL);
    while (cursor_left(&bytes) > 0)
        g_string_append_printf(text, "%02x", (unsigned)cursor_number(&bytes, 1));
    return g_string_free(text, false);
}

static void find_executable_sections(struct elf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        const GElf_Shdr *header = &section.header;
        if (header->sh_flags & SHF_EXECINSTR)
            range_table_add(&file->executable_sections, header->sh_addr,
                            header->sh_addr + header->sh_size, 0);
    }
    range_table_sort(&file->executable_sections);
}

struct elf_file *elf_file_from_bytes(GBytes *image, const char *path)
{
    size_t size = 0;
    char *contents = (char *)g_bytes_get_data(image, &size);
    elf_version(EV_CURRENT);

    g_autoptr(ElfFile) file = g_new0(struct elf_file, 1);
    file->image = g_bytes_ref(image);
    file->contents = cursor_over(contents, size);
    file->path = g_strdup(path);
    file->elf = elf_memory(contents, size);
    if (!gelf_getehdr(file->elf, &file->header))
        return NULL;

    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size >= MINIMUM_BUILD_ID_BYTES && id_size <= MAXIMUM_BUILD_ID_BYTES)
        file->build_id = hexadecimal(cursor_over(id, (size_t)id_size));
    find_executable_sections(file);
    return g_steal_pointer(&file);
}

struct elf_file *elf_file_from_fd(int fd, const char *path, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0) {
        error_set_system(error, errno, "cannot read %s", path);
        return NULL;
    }
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, false, NULL);
    g_autoptr(GBytes) image = mapping ? g_mapped_file_get_bytes(mapping) : NULL;
    struct elf_file *file = image ? elf_file_from_bytes(image, path) : NULL;
    if (!file) {
        error_set(error, "%s is not an ELF file", path);
        return NULL;
    }
    file->status = status;
    return file;
}

struct elf_file *elf_file_open(const char *path)
{
    /* Paths come from the files being read, and opening a pipe or a device may block or act. */
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd < 0 ? NULL : elf_file_from_fd(fd, path, NULL);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->image);
    range_table_deinit(&file->executable_sections);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    size_t names_index = 0;
    section->handle = elf_nextscn(file->elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
        elf_getshdrstrndx(file->elf, &names_index) != 0)
        return false;

    const GElf_Shdr *header = &section->header;
    section->name = elf_strptr(file->elf, names_index, header->sh_name) ?: "";
    section->contents = cursor_slice(file->contents, header->sh_offset,
                                     header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
    return true;
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        if (strcmp(section.name, name) == 0)
            return section;
    }
    return (struct elf_section){0};
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
    struct elf_section section = elf_file_section(file, name);
    return cursor_left(&section.contents) > 0;
}

struct cursor elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment); index++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return cursor_from(cursor_slice(file->contents, segment.p_offset, segment.p_filesz),
                               address - segment.p_vaddr);
    }
    return cursor_over(NULL, 0);
}

bool elf_file_is_code(const struct elf_file *file, uint64_t address)
{
    return address != 0 && range_table_find(&file->executable_sections, address);
}

bool elf_file_was_overwritten(const struct elf_file *file, const struct stat *status)
{
    const struct stat *then = &file->status;
    return status->st_dev == then->st_dev && status->st_ino == then->st_ino &&
           (status->st_size != then->st_size || status->st_mtim.tv_sec != then->st_mtim.tv_sec ||
            status->st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

bool elf_file_was_overwritten_at_path(const struct elf_file *file)
{
    struct stat status;
    return file && stat(file->path, &status) == 0 && elf_file_was_overwritten(file, &status);
}

uint64_t elf_file_stamp(const struct elf_file *file)
{
    /* The change time, since reproducible builds and `cp -p` pin the modification time. */
    const struct stat *status = &file->status;
    const uint64_t identity[] = {status->st_ino, (uint64_t)status->st_size,
                                 (uint64_t)status->st_ctim.tv_sec,
                                 (uint64_t)status->st_ctim.tv_nsec};
    return XXH3_64bits(identity, sizeof identity);
}

void elf_file_release_pages(const struct elf_file *file)
{
    if (file)
        madvise((void *)file->contents.position, cursor_left(&file->contents), MADV_DONTNEED);
}

bool elf_file_code_section(const struct elf_file *file, uint64_t address,
                           struct elf_section *section)
{
    for (*section = (struct elf_section){0}; elf_file_next_section(file, section);) {
        const GElf_Shdr *header = &section->header;
        if (header->sh_flags & SHF_EXECINSTR && address - header->sh_addr < header->sh_size)
            return true;
    }
    return false;
}

bool elf_section_is_plt(const struct elf_section *section)
{
    return g_str_has_prefix(section->name, ".plt") || strcmp(section->name, ".iplt") == 0;
}
