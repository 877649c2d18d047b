#include "collect/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

enum {
    OWNER_ONLY = 0600,
    STEM_LENGTH_LIMIT = 200, /* leaves room for the rest within a file name's 255 bytes */
};

static int open_next_free(struct output_file *file, const char *program)
{
    /* The name ends up in commands, so it must not be hidden or look like an option. */
    g_autofree char *stem = g_strndup(program + strspn(program, ".-"), STEM_LENGTH_LIMIT);
    for (char *character = stem; *character; character++) {
        if (g_ascii_iscntrl(*character) || *character == '/')
            *character = '_';
    }
    for (unsigned number = 1;; number++) {
        g_free(file->path);
        file->path = g_strdup_printf("%s.%u.weft", *stem ? stem : "program", number);
        int fd = open(file->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
        if (fd >= 0)
            file->uncommitted_path = g_strdup(file->path);
        if (fd >= 0 || errno != EEXIST)
            return fd;
    }
}

/* The descriptor that `path` begins with, or -1. `is_all` says that nothing follows it. */
static int find_named_fd(const char *path, bool *is_all)
{
    static const char *const streams[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        *is_all = strcmp(path, streams[fd]) == 0;
        if (*is_all)
            return fd;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        if (!g_str_has_prefix(path, folders[i]))
            continue;
        char *rest = NULL;
        int fd = (int)strtol(path + strlen(folders[i]), &rest, 10);
        *is_all = !*rest;
        return fd;
    }
    return -1;
}

bool output_file_is_written_in_place(const char *path)
{
    struct stat status;
    bool is_descriptor = false;
    return path && ((find_named_fd(path, &is_descriptor) >= 0 && is_descriptor) ||
                    (stat(path, &status) == 0 && !S_ISREG(status.st_mode)));
}

static int open_beside(const char *path, char **temporary_path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *temporary = g_build_filename(directory, ".weft-XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, OWNER_ONLY);
    if (fd >= 0)
        *temporary_path = g_steal_pointer(&temporary);
    return fd;
}

static int open_named(struct output_file *file, const char *path)
{
    file->path = g_strdup(path);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return -1;
    bool is_all = false;
    file->named_fd = find_named_fd(path, &is_all);
    bool is_descriptor = file->named_fd >= 0 && is_all;
    /* What Weft opened for itself closes on exec, and is not the user's to name. */
    if (file->named_fd >= 0 && fcntl(file->named_fd, F_GETFD) != 0) {
        errno = EBADF;
        return -1;
    }
    if (output_file_is_written_in_place(path)) {
        file->can_be_read = exists && S_ISREG(status.st_mode) && file->named_fd > STDERR_FILENO;
        /* A descriptor's name is a link of the kernel's. Any other may have been planted. */
        return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | (is_descriptor ? O_TRUNC : O_NOFOLLOW));
    }
    return open_beside(path, &file->uncommitted_path);
}

int output_file_open(struct output_file *file, const char *path, const char *program,
                     GError **error)
{
    *file = (struct output_file){.named_fd = -1, .can_be_read = true};
    int fd = path ? open_named(file, path) : open_next_free(file, program);
    if (fd < 0 && errno == ELOOP)
        error_set(error, "cannot write %s: it is a link, which Weft does not follow", file->path);
    else if (fd < 0)
        error_set_system(error, errno, "cannot write %s", file->path);
    return fd;
}

void output_file_deinit(struct output_file *file)
{
    if (file->uncommitted_path)
        unlink(file->uncommitted_path);
    g_free(file->uncommitted_path);
    g_free(file->path);
}

bool output_file_commit(struct output_file *file, GError **error)
{
    g_autofree char *written_path = g_steal_pointer(&file->uncommitted_path);
    if (!written_path || strcmp(written_path, file->path) == 0)
        return true;
    g_autofree char *old_path = g_strconcat(file->path, ".old", NULL);
    if ((rename(file->path, old_path) == 0 || errno == ENOENT) &&
        rename(written_path, file->path) == 0)
        return true;

    error_set_system(error, errno, "what was written is in %s, because %s cannot be kept as %s",
                     written_path, file->path, old_path);
    g_free(file->path);
    file->path = g_steal_pointer(&written_path);
    return false;
}

static bool is_name_of(const char *path, int fd)
{
    struct stat named;
    struct stat opened;
    return path && lstat(path, &named) == 0 && fstat(fd, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* It may have been moved, as when another recording made it NAME.old. NULL if it was deleted. */
static char *find_present_path(const struct successor *successor)
{
    if (is_name_of(successor->file->path, successor->old_fd))
        return g_strdup(successor->file->path);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", successor->old_fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    return is_name_of(path, successor->old_fd) ? g_steal_pointer(&path) : NULL;
}

int successor_open(struct successor *successor, const struct output_file *file, int old_fd,
                   GError **error)
{
    *successor = (struct successor){NULL, file, old_fd};
    g_autofree char *path = find_present_path(successor) ?: g_strdup(file->path);
    int fd = open_beside(path, &successor->temporary_path);
    struct stat old;
    if (fd < 0)
        error_set_system(error, errno, "cannot make a file beside %s", path);
    else if (fstat(old_fd, &old) == 0)
        fchmod(fd, old.st_mode & ACCESSPERMS);
    return fd;
}

bool successor_publish(struct successor *successor, GError **error)
{
    g_autofree char *path = find_present_path(successor);
    if (path && rename(successor->temporary_path, path) != 0)
        return error_set_system(error, errno, "cannot replace %s", path);
    if (path)
        g_clear_pointer(&successor->temporary_path, g_free);
    return true;
}

void successor_deinit(struct successor *successor)
{
    if (successor->temporary_path)
        unlink(successor->temporary_path);
    g_free(successor->temporary_path);
}
