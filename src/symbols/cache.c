#include "symbols/cache.h"

#include "base/cleanup.h"
#include "symbols/cursor_extras.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <xxhash.h>

/* A file is the contents followed by their checksum. Only files with this in their name are ever
 * deleted. */
#define EXTENSION ".weft-cache"
/* No entry may push out more than half of the others. */
#define MAXIMUM_ENTRY_BYTES (CACHE_CAPACITY_BYTES / 2)
/* Every save lists the directory, which takes a few milliseconds at this size. */
#define MAXIMUM_ENTRIES 1000
/* How much of an entry is resident while it is checked. A multiple of every page size. */
#define CHECKSUM_STEP_BYTES (4 << 20)

struct stored_file {
    char *path;
    uint64_t size;
    time_t last_use;
};

static char *entry_path(const char *directory, const char *name)
{
    return g_strconcat(directory, "/", name, EXTENSION, NULL);
}

/* Covers the name too, so that a renamed file is not believed. */
static uint64_t checksum(const char *name, struct cursor contents, bool is_mapped)
{
    uint64_t sum = XXH3_64bits(name, strlen(name));
    while (cursor_left(&contents) > 0) {
        size_t size = MIN(cursor_left(&contents), CHECKSUM_STEP_BYTES);
        const void *bytes = cursor_bytes(&contents, size);
        sum = XXH3_64bits_withSeed(bytes, size, sum);
        if (is_mapped && size == CHECKSUM_STEP_BYTES)
            madvise((void *)bytes, size, MADV_DONTNEED);
    }
    return sum;
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/* Whoever owns a link on the way decides where it leads, and whoever owns a folder can make one.
 * Root trusts no folder of a user's, which also keeps its files out of their home. */
static bool is_safe_way(const char *path)
{
    struct stat status;
    if (lstat(path, &status) == 0) {
        bool is_trusted = status.st_uid == geteuid() || status.st_uid == 0;
        if (!is_trusted && (S_ISLNK(status.st_mode) || geteuid() == 0))
            return false;
    }
    g_autofree char *parent = g_path_get_dirname(path);
    return strcmp(parent, path) == 0 || is_safe_way(parent);
}

/* It need not exist. A link above it may be the user's own choice, so where that leads counts too.
 */
static bool may_use(const char *directory)
{
    if (!directory || g_file_test(directory, G_FILE_TEST_IS_SYMLINK) || !is_safe_way(directory))
        return false;
    g_autofree char *existing = g_strdup(directory);
    char resolved[PATH_MAX];
    while (!realpath(existing, resolved)) {
        g_autofree char *missing = existing;
        existing = g_path_get_dirname(missing);
        if (strcmp(existing, missing) == 0)
            return false;
    }
    struct stat status;
    return is_safe_way(resolved) && stat(resolved, &status) == 0 &&
           (status.st_uid == geteuid() || status.st_uid == 0);
}

GBytes *cache_load(const char *directory, const char *name)
{
    if (!may_use(directory))
        return NULL;
    g_autofree char *path = entry_path(directory, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status))
        return NULL;
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, false, NULL);
    if (!mapping || g_mapped_file_get_length(mapping) <= sizeof(uint64_t))
        return NULL;

    size_t size = g_mapped_file_get_length(mapping) - sizeof(uint64_t);
    struct cursor file = cursor_over(g_mapped_file_get_contents(mapping), size + sizeof(uint64_t));
    struct cursor contents = cursor_take(&file, size);
    if (cursor_number(&file, sizeof(uint64_t)) != checksum(name, contents, true))
        return NULL;
    futimens(fd, NULL);
    g_autoptr(GBytes) whole = g_mapped_file_get_bytes(mapping);
    return g_bytes_new_from_bytes(whole, 0, size);
}

static void stored_file_clear(void *file)
{
    g_free(((struct stored_file *)file)->path);
}

static int compare_newest_first(const void *left_pointer, const void *right_pointer)
{
    const struct stored_file *left = left_pointer;
    const struct stored_file *right = right_pointer;
    return (left->last_use < right->last_use) - (left->last_use > right->last_use);
}

/* This also clears away, in time, what a killed process left half written. */
static void shrink(const char *directory, uint64_t allowed_bytes)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    g_autoptr(GArray) files = g_array_new(false, false, sizeof(struct stored_file));
    g_array_set_clear_func(files, stored_file_clear);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        struct stat status;
        if (!strstr(name, EXTENSION) || lstat(path, &status) != 0)
            continue;
        struct stored_file file = {g_steal_pointer(&path), (uint64_t)status.st_size,
                                   status.st_mtime};
        g_array_append_val(files, file);
    }

    g_array_sort(files, compare_newest_first);
    uint64_t total_bytes = 0;
    for (size_t index = 0; index < files->len; index++) {
        const struct stored_file *file = &g_array_index(files, struct stored_file, index);
        total_bytes += file->size;
        if (total_bytes > allowed_bytes || index >= MAXIMUM_ENTRIES)
            unlink(file->path);
    }
}

void cache_save(const char *directory, const char *name, GBytes *contents)
{
    size_t size = 0;
    const void *bytes = g_bytes_get_data(contents, &size);
    if (size > MAXIMUM_ENTRY_BYTES || !may_use(directory) ||
        g_mkdir_with_parents(directory, S_IRWXU) != 0)
        return;
    uint64_t sum = htole64(checksum(name, cursor_over(bytes, size), false));
    shrink(directory, CACHE_CAPACITY_BYTES - size - sizeof sum);

    g_autofree char *path = entry_path(directory, name);
    g_autofree char *temporary_path = g_strconcat(path, ".XXXXXX", NULL);
    AUTO_CLOSE int fd = g_mkstemp_full(temporary_path, O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return;
    const struct iovec parts[] = {{(void *)bytes, size}, {&sum, sizeof sum}};
    if (writev(fd, parts, G_N_ELEMENTS(parts)) != (ssize_t)(size + sizeof sum) ||
        rename(temporary_path, path) != 0)
        unlink(temporary_path);
}

void cache_remove(const char *directory, const char *name)
{
    g_autofree char *path = may_use(directory) ? entry_path(directory, name) : NULL;
    if (path)
        unlink(path);
}
