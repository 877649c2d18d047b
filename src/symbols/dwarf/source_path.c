#include "symbols/dwarf/source_path.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

static char *join(const char *directory, const char *name)
{
    if (!directory || (name && g_path_is_absolute(name)))
        return g_strdup(name);
    return g_build_filename(directory, name, NULL);
}

/* g_canonicalize_filename would anchor a relative path in our own working directory. */
static char *normalize_relative(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autofree char **kept = g_new0(char *, g_strv_length(parts) + 1);
    size_t count = 0;
    for (char **part = parts; *part; part++) {
        if (strcmp(*part, "..") == 0 && count > 0 && strcmp(kept[count - 1], "..") != 0)
            kept[--count] = NULL;
        else if (strcmp(*part, "") != 0 && strcmp(*part, ".") != 0)
            kept[count++] = *part;
    }
    return g_strjoinv("/", kept);
}

char *source_path(const char *build_directory, const char *directory, const char *name)
{
    g_autofree char *in_directory = join(directory, name);
    g_autofree char *path = join(build_directory, in_directory);
    if (!path)
        return NULL;
    if (!g_path_is_absolute(path))
        return normalize_relative(path);

    /* ".." after a symbolic link leads elsewhere than it reads, as in clang's
     * /bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include. */
    g_autofree char *normalized = g_canonicalize_filename(path, "/");
    bool is_suspect = strstr(path, "/../") && !g_file_test(normalized, G_FILE_TEST_EXISTS);
    return (is_suspect ? realpath(path, NULL) : NULL) ?: g_steal_pointer(&normalized);
}
