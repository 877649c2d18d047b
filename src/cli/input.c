#include "cli/input.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/units.h"
#include "cli/message.h"
#include "cli/progress.h"

/* A wait that is shorter than this needs no explaining. */
#define SLOW_LOAD_NS (300 * NS_PER_MS)

bool input_parse_options(const char *command, const GOptionEntry *entries, char **argv,
                         char **const *operands, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) arguments = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &arguments, &cause)) {
        cause->message[0] = g_ascii_tolower(cause->message[0]);
        return error_set_usage(error, "%s; see `weft %s --help`", cause->message, command);
    }
    for (char **operand = *operands; operand && *operand; operand++) {
        if (g_str_has_suffix(*operand, ".weft"))
            return error_set_usage(error, "a recording is named with -i, as in '-i %s'", *operand);
    }
    return true;
}

static char *find_newest_recording(GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(".", 0, error);
    if (!folder)
        return NULL;
    char *newest = NULL;
    double newest_s = 0;
    for (const char *name; (name = g_dir_read_name(folder));) {
        struct stat status;
        if (!g_str_has_suffix(name, ".weft") || stat(name, &status) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        double changed_s =
            (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / NS_PER_S;
        if (!newest || changed_s > newest_s ||
            (changed_s == newest_s && strverscmp(name, newest) > 0)) {
            g_free(newest);
            newest = g_strdup(name);
            newest_s = changed_s;
        }
    }
    if (!newest)
        error_set(error, "there is no recording (*.weft) in this folder; make one with "
                         "`weft record -- COMMAND`, or name one with -i");
    return newest;
}

static void show_loading(void *started_ns, double share)
{
    if (monotonic_ns() - *(const uint64_t *)started_ns < SLOW_LOAD_NS)
        return;
    g_autofree char *step = g_strdup_printf("reading the recording: %.0f%%", share * 100);
    progress_show(step);
}

char *input_choose(char **inputs, GError **error)
{
    if (inputs && inputs[1]) {
        error_set_usage(error, "this version of Weft reads one recording at a time");
        return NULL;
    }
    return inputs ? g_strdup(inputs[0]) : find_newest_recording(error);
}

void input_show_progress(struct profile_options *options, uint64_t *started_ns)
{
    *started_ns = monotonic_ns();
    options->on_progress = show_loading;
    options->context = started_ns;
}

int input_fail(const GError *error)
{
    message_print(error->message);
    return g_error_matches(error, WEFT_ERROR, ERROR_USAGE) ? STATUS_USAGE : STATUS_FAILED;
}
