#include "symbols/debug_search.h"

#include "base/cleanup.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdlib.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
/* Several times the symbol table of a web browser. */
#define MAXIMUM_MINI_DEBUG_BYTES (256 << 20)
#define UNPACK_STEP_BYTES (64 << 10)

static struct elf_file *open_with_build_id(const char *path, const char *build_id)
{
    g_autoptr(ElfFile) file = path ? elf_file_open(path) : NULL;
    return file && g_strcmp0(file->build_id, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

static struct elf_file *open_installed(const char *build_id)
{
    g_autofree char *path =
        g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    return open_with_build_id(path, build_id);
}

static struct elf_file *open_downloaded(struct environment *environment, const char *build_id)
{
    g_autofree char *path = debuginfod_download(environment, build_id);
    return open_with_build_id(path, build_id);
}

static bool belongs_to(const struct elf_file *candidate, const struct elf_file *file,
                       uint32_t checksum)
{
    if (file->build_id && candidate->build_id)
        return strcmp(file->build_id, candidate->build_id) == 0;
    return crc32_z(0, candidate->contents.position, cursor_left(&candidate->contents)) == checksum;
}

static struct elf_file *open_linked(struct environment *environment, const struct elf_file *file)
{
    GElf_Word checksum = 0;
    const char *name = dwelf_elf_gnu_debuglink(file->elf, &checksum);
    if (!name)
        return NULL;
    g_autofree char *directory = g_path_get_dirname(file->path);
    g_auto(GStrv) paths = g_new0(char *, 4);
    paths[0] = g_build_filename(directory, name, NULL);
    paths[1] = g_build_filename(directory, ".debug", name, NULL);
    paths[2] = g_build_filename(DEBUG_ROOT, directory, name, NULL);

    const char *mismatched_path = NULL;
    for (char **path = paths; *path; path++) {
        /* A debug file in another directory may have the very name of the stripped one. */
        g_autoptr(ElfFile) candidate = strcmp(*path, file->path) != 0 ? elf_file_open(*path) : NULL;
        if (candidate && belongs_to(candidate, file, checksum))
            return g_steal_pointer(&candidate);
        if (candidate)
            mismatched_path = *path;
    }
    if (mismatched_path)
        environment_warn(environment,
                         "%s is from another build of %s and was not used; make it again with "
                         "objcopy --only-keep-debug",
                         mismatched_path, environment->module);
    return NULL;
}

struct elf_file *find_debug_file(struct environment *environment, const struct elf_file *file)
{
    struct elf_file *found = file->build_id ? open_installed(file->build_id) : NULL;
    if (!found)
        found = open_linked(environment, file);
    if (!found && file->build_id)
        found = open_downloaded(environment, file->build_id);
    return found;
}

/* A relative link starts from where the file really is, not from its entry under .build-id. */
static char *resolve_link(const struct elf_file *file, const char *link)
{
    if (g_path_is_absolute(link))
        return g_strdup(link);
    g_autofree char *real_path = realpath(file->path, NULL);
    g_autofree char *directory = g_path_get_dirname(real_path ?: file->path);
    return g_build_filename(directory, link, NULL);
}

struct elf_file *find_shared_debug_file(struct environment *environment,
                                        const struct elf_file *debug_file)
{
    struct cursor link = elf_file_section(debug_file, ".gnu_debugaltlink").contents;
    const char *name = cursor_string(&link);
    if (cursor_left(&link) == 0)
        return NULL;
    g_autofree char *build_id = hexadecimal(link);
    g_autofree char *path = resolve_link(debug_file, name);

    struct elf_file *found = open_installed(build_id) ?: open_with_build_id(path, build_id);
    if (!found)
        found = open_downloaded(environment, build_id);
    if (!found)
        environment_warn(environment,
                         "%s has no inlined functions, because part of its debug information is "
                         "in %s, which is missing or from another build; restore that file",
                         environment->module, path);
    return found;
}

struct elf_file *unpack_mini_debug_file(const struct elf_file *file)
{
    struct cursor packed = elf_file_section(file, ".gnu_debugdata").contents;
    CLEANUP(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    if (cursor_left(&packed) == 0 ||
        lzma_stream_decoder(&stream, MAXIMUM_MINI_DEBUG_BYTES, 0) != LZMA_OK)
        return NULL;
    stream.next_in = packed.position;
    stream.avail_in = cursor_left(&packed);

    GByteArray *unpacked = g_byte_array_new();
    lzma_ret result = LZMA_OK;
    while (result == LZMA_OK && stream.total_out < MAXIMUM_MINI_DEBUG_BYTES) {
        g_byte_array_set_size(unpacked, stream.total_out + UNPACK_STEP_BYTES);
        stream.next_out = unpacked->data + stream.total_out;
        stream.avail_out = UNPACK_STEP_BYTES;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    g_byte_array_set_size(unpacked, stream.total_out);
    g_autoptr(GBytes) image = g_byte_array_free_to_bytes(unpacked);
    return result == LZMA_STREAM_END ? elf_file_from_bytes(image, file->path) : NULL;
}
