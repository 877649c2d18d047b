#include "query/source_file.h"

#include <errno.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/error.h"

/* Seven times SQLite's amalgamation, about the largest source file that people profile. */
#define SIZE_LIMIT (64 << 20)

/* No function's parameters take more lines than this. */
#define HEADER_LINE_LIMIT 30

/* A recording from elsewhere must not reach, through a map, beyond the folder that the user gave.
 */
static bool leaves_folder(const char *rest)
{
    g_auto(GStrv) parts = g_strsplit(rest, "/", -1);
    int depth = 0;
    for (char **part = parts; *part && depth >= 0; part++)
        depth += strcmp(*part, "..") == 0 ? -1 : **part && strcmp(*part, ".") != 0;
    return depth < 0;
}

/* Applies the first map whose OLD is `path` or one of its folders. NULL if there is none. */
static char *map_path(char **maps, const char *path)
{
    for (; maps && *maps; maps++) {
        size_t length = strcspn(*maps, "=");
        const char *replacement = *maps + length + 1;
        while (length > 0 && (*maps)[length - 1] == '/')
            length--;
        if (strncmp(path, *maps, length) != 0)
            continue;
        if (path[length] == '\0')
            return g_strdup(replacement);
        if (path[length] == '/' && !leaves_folder(path + length))
            return g_build_filename(*replacement ? replacement : ".", path + length, NULL);
    }
    return NULL;
}

static bool read_regular_file(const char *path, char **contents, size_t *size, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "%s", g_strerror(errno));
    /* Files under /proc claim to be empty, and some never end. */
    if (!S_ISREG(status.st_mode) || status.st_size == 0 || status.st_size > SIZE_LIMIT)
        return error_set(error, "it is not a regular file of 1 byte to 64 MB");
    return g_file_get_contents(path, contents, size, error);
}

static GPtrArray *split_lines(struct result_table *table, const char *contents, size_t size)
{
    const char *end = contents + size;
    if (g_str_has_prefix(contents, "\xef\xbb\xbf"))
        contents += 3;
    GPtrArray *lines = g_ptr_array_new();
    while (contents < end) {
        /* These are the line ends that gcc and clang count: LF, CR LF, and CR alone. */
        size_t length = 0;
        while (contents + length < end && contents[length] != '\n' && contents[length] != '\r')
            length++;
        const char *next =
            contents + length + (g_str_has_prefix(contents + length, "\r\n") ? 2 : 1);
        char *line =
            g_utf8_validate_len(contents, length, NULL)
                ? NULL
                : g_convert(contents, (gssize)length, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
        g_ptr_array_add(lines, table_own(table, line ? line : g_strndup(contents, length)));
        contents = next;
    }
    return lines;
}

GPtrArray *source_file_read(const struct run *run, const char *path)
{
    struct result_table *table = run->table;
    const struct source_record *record = g_hash_table_lookup(run->profile->listings.sources, path);
    g_autofree char *mapped = map_path(run->request->source_maps, path);
    const char *place = mapped ? mapped : path;
    bool has_fingerprint = record && !record->newer_than_code;
    if (!has_fingerprint && !mapped) {
        table_add_note(
            table,
            record ? "%s was changed after the program was built, so its text is not shown. "
                     "Rebuild, or point to the old file with --source-map OLD=NEW."
                   : "%s was missing or unreadable during the recording, so its text is not "
                     "shown. Point to it with --source-map OLD=NEW.",
            path);
        return NULL;
    }

    g_autofree char *contents = NULL;
    size_t size = 0;
    g_autoptr(GError) error = NULL;
    if (!read_regular_file(place, &contents, &size, &error)) {
        table_add_note(table,
                       "%s is missing or unreadable (%s). Point to it with --source-map OLD=NEW.",
                       place, error->message);
        return NULL;
    }
    if (has_fingerprint && XXH3_64bits(contents, size) != record->hash) {
        table_add_note(table,
                       "%s has changed since the recording, so its text is not shown. Point to "
                       "the old file with --source-map OLD=NEW.",
                       place);
        return NULL;
    }
    if (!has_fingerprint)
        table_add_note(table, "%s could not be checked against the recorded program.", place);
    return split_lines(table, contents, size);
}

struct brace_scan {
    uint32_t depth;
    bool in_comment;
    bool has_closed;
};

/* Passes over the string or character at `text`. A quote that is not closed, such as that of a
 * lifetime in Rust, is just one character. */
static const char *skip_literal(const char *text)
{
    const char *next = text + 1;
    while (*next && *next != *text)
        next += next[0] == '\\' && next[1] ? 2 : 1;
    bool is_character = next - text <= (text[1] == '\\' ? 6 : 2);
    return *next && (*text == '"' || is_character) ? next : text;
}

static void scan_line(struct brace_scan *scan, const char *line)
{
    for (const char *next = line; *next && !scan->has_closed; next++) {
        if (g_str_has_prefix(next, scan->in_comment ? "*/" : "/*")) {
            scan->in_comment = !scan->in_comment;
            next++;
        } else if (scan->in_comment) {
            continue;
        } else if (g_str_has_prefix(next, "//")) {
            return;
        } else if (*next == '"' || *next == '\'') {
            next = skip_literal(next);
        } else if (*next == '{') {
            scan->depth++;
        } else if (*next == '}' && scan->depth) {
            scan->has_closed = --scan->depth == 0;
        }
    }
}

uint32_t source_file_block_end(const GPtrArray *lines, uint32_t first_line)
{
    struct brace_scan scan = {0};
    for (uint32_t line = first_line; line >= 1 && line <= lines->len; line++) {
        scan_line(&scan, g_ptr_array_index(lines, line - 1));
        if (scan.has_closed)
            return line;
        if (scan.depth == 0 && line - first_line > HEADER_LINE_LIMIT)
            break;
    }
    return 0;
}
