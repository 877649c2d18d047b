#include "collect/code_files.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "base/cleanup.h"
#include "ingest/address_space.h"
#include "symbols/needed_libraries.h"

/* These replace themselves with a command that is among their arguments. The last is a name of
 * setarch, and its first argument. */
static const char *const wrappers[] = {"env",    "taskset", "numactl", "nice",    "chrt",
                                       "ionice", "nohup",   "stdbuf",  "setarch", "prlimit",
                                       "setsid", "x86_64",  NULL};

struct forecast {
    GPtrArray *paths;
    const char *preloads;
    const char *library_path;
    char *system_folders; /* between colons */
};

static char *real_folder_of(const char *path)
{
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    return real ? g_path_get_dirname(real) : g_strdup("");
}

/* Every file of that name is taken, since a probe in one that is not loaded does nothing. */
static void add_library(GPtrArray *paths, const char *name, const char *search_path)
{
    if (strchr(name, '/')) {
        g_ptr_array_add(paths, g_strdup(name));
        return;
    }
    g_auto(GStrv) folders = g_strsplit(search_path, ":", 0);
    for (char **folder = folders; *name && *folder; folder++) {
        if (**folder)
            g_ptr_array_add(paths, g_build_filename(*folder, name, NULL));
    }
}

static char *search_path_of(const struct forecast *forecast, const char *program,
                            const struct needed_libraries *needed)
{
    g_autofree char *origin = real_folder_of(program);
    g_autofree char *loader_folder = real_folder_of(needed->loader);
    GString *path = g_string_new(NULL);
    g_string_printf(path, "%s:%s:%s:%s", forecast->library_path ?: "", needed->search_path ?: "",
                    loader_folder, forecast->system_folders);
    g_string_replace(path, "${ORIGIN}", "$ORIGIN", 0);
    g_string_replace(path, "$ORIGIN", origin, 0);
    return g_string_free(path, false);
}

static void add_program(const struct forecast *forecast, const char *word)
{
    g_autofree char *program = g_find_program_in_path(word);
    g_autoptr(ElfFile) file = program ? elf_file_open(program) : NULL;
    if (!file)
        return;
    g_ptr_array_add(forecast->paths, g_strdup(program));
    CLEANUP(needed_libraries_deinit) struct needed_libraries needed;
    needed_libraries_init(&needed, file);
    /* musl's loader is its C library. */
    if (needed.loader)
        g_ptr_array_add(forecast->paths, g_strdup(needed.loader));
    g_autofree char *search_path = search_path_of(forecast, program, &needed);
    for (guint i = 0; i < needed.names->len; i++)
        add_library(forecast->paths, needed.names->pdata[i], search_path);
}

static void add_preloads(const struct forecast *forecast)
{
    g_autofree char *search_path =
        g_strjoin(":", forecast->library_path ?: "", forecast->system_folders, NULL);
    g_auto(GStrv) names = g_strsplit_set(forecast->preloads ?: "", ": ", 0);
    for (char **name = names; *name; name++)
        add_library(forecast->paths, *name, search_path);
}

static void read_assignment(const char *word, const char *prefix, const char **value)
{
    if (g_str_has_prefix(word, prefix))
        *value = word + strlen(prefix);
}

/* Which of a wrapper's arguments is the command is not worked out: it is the first that is one. */
static void add_command(struct forecast *forecast, char *const *command)
{
    for (char *const *word = command; *word; word++) {
        read_assignment(*word, "LD_PRELOAD=", &forecast->preloads);
        read_assignment(*word, "LD_LIBRARY_PATH=", &forecast->library_path);
        g_autofree char *program = g_find_program_in_path(*word);
        g_autofree char *name = g_path_get_basename(*word);
        if (program && !g_strv_contains(wrappers, name)) {
            add_program(forecast, program);
            return;
        }
    }
}

GPtrArray *code_files_of_command(char *const *command)
{
    Dl_info c_library = {0};
    dladdr(gnu_get_libc_version(), &c_library);
    g_autofree char *folder = real_folder_of(c_library.dli_fname);
    g_autofree char *system_folders = g_strconcat(folder, ":/usr/local/lib:/usr/lib", NULL);
    struct forecast forecast = {g_ptr_array_new_with_free_func(g_free), g_getenv("LD_PRELOAD"),
                                g_getenv("LD_LIBRARY_PATH"), system_folders};
    add_command(&forecast, command);
    add_preloads(&forecast);
    if (c_library.dli_fname)
        g_ptr_array_add(forecast.paths, g_strdup(c_library.dli_fname));
    return forecast.paths;
}

static void add_if_code(void *paths, const struct listed_mapping *mapping)
{
    const struct mapping_report *report = &mapping->report;
    if (mapping->is_code && report->inode)
        g_ptr_array_add(paths, mapping_report_link(report));
}

GPtrArray *code_files_of_process(pid_t pid)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    mappings_list((uint32_t)pid, add_if_code, paths);
    return paths;
}
