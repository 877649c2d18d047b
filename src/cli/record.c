#include "cli/record.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "collect/session.h"

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_SIGNAL_BASE = 128,
};

struct arguments {
    char *output_path;
    char *pid;
    char *cgroup;
    gboolean wants_all;
    char *collector;
    char *rate;
    char *duration;
    char *resume_after;
    char *keep_last;
    gboolean starts_paused;
    gboolean probes_heap;
    gboolean quiet;
    gboolean use_debuginfod;
};

static void arguments_deinit(struct arguments *arguments)
{
    g_free(arguments->output_path);
    g_free(arguments->pid);
    g_free(arguments->cgroup);
    g_free(arguments->collector);
    g_free(arguments->rate);
    g_free(arguments->duration);
    g_free(arguments->resume_after);
    g_free(arguments->keep_last);
}

/* Leaves the command in *argv. Values are taken as file names are, so that no locale alters them.
 */
static bool parse_arguments(struct arguments *arguments, int argc, char ***argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &arguments->output_path,
         "Write FILE instead of the next free PROGRAM.N.weft", "FILE"},
        {"pid", 'p', 0, G_OPTION_ARG_FILENAME, &arguments->pid,
         "Attach to a running process, until it ends or Ctrl-C", "PID"},
        {"cgroup", 0, 0, G_OPTION_ARG_FILENAME, &arguments->cgroup,
         "Attach to all that is in a control group, or joins it", "PATH"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &arguments->wants_all,
         "Attach to every process; needs the kernel collector", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &arguments->quiet, "Do not print the summary", NULL},
        {"rate", 0, 0, G_OPTION_ARG_FILENAME, &arguments->rate,
         "Sample at a fixed rate instead of 999 Hz falling to 199 Hz", "HZ"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &arguments->duration,
         "Stop recording after TIME, such as 10s; the program runs on", "TIME"},
        {"keep-last", 0, 0, G_OPTION_ARG_FILENAME, &arguments->keep_last,
         "Keep only the last TIME, such as 30s, so that the file stops growing", "TIME"},
        {"start-paused", 0, 0, G_OPTION_ARG_NONE, &arguments->starts_paused,
         "Record nothing until `weft ctl resume`", NULL},
        {"resume-after", 0, 0, G_OPTION_ARG_FILENAME, &arguments->resume_after,
         "Start paused, and resume after TIME", "TIME"},
        {"heap", 0, 0, G_OPTION_ARG_NONE, &arguments->probes_heap,
         "Name heap objects by where they were allocated; needs root, and slows malloc", NULL},
        {"collector", 0, 0, G_OPTION_ARG_FILENAME, &arguments->collector,
         "auto (the best that works), kernel (needs root) or user", "NAME"},
        {"debuginfod", 0, 0, G_OPTION_ARG_NONE, &arguments->use_debuginfod,
         "Download missing debug information from $DEBUGINFOD_URLS", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_set_prgname("weft record");
    g_autoptr(GOptionContext) context =
        g_option_context_new("(-- COMMAND... | -p PID | --cgroup PATH | -a)");
    g_option_context_set_summary(
        context, "Run a program or attach to one, record where its time goes and print a "
                 "summary on standard error.");
    g_option_context_set_description(context, "The exit status is the program's, or 125 when Weft "
                                              "itself fails.\n");
    g_option_context_set_strict_posix(context, true);
    g_option_context_add_main_entries(context, entries, NULL);
    if (!g_option_context_parse(context, &argc, argv, error))
        return false;
    (*argv)[argc] = NULL;
    *argv += argc > 1 && strcmp((*argv)[1], "--") == 0 ? 2 : 1;
    int subject_count = !!**argv + !!arguments->pid + !!arguments->cgroup + !!arguments->wants_all;
    if (subject_count > 1)
        return error_set_usage(error, "give only one of a command, -p, --cgroup and -a");
    return subject_count ||
           error_set_usage(error, "no command to record: weft record -- COMMAND..., or -p PID");
}

static bool parse_rate(const char *text, uint32_t *rate_hz, GError **error)
{
    g_autofree char *number = g_strstrip(g_ascii_strdown(text, -1));
    if (g_str_has_suffix(number, "hz"))
        number[strlen(number) - strlen("hz")] = '\0';
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(g_strchomp(number), 10, 1, UINT64_MAX, &value, NULL))
        return error_set_usage(error, "'%s' is not a rate: --rate takes samples a second, like 999",
                               text);
    *rate_hz = (uint32_t)MIN(value, UINT32_MAX);
    return true;
}

static bool parse_pid(const char *text, pid_t *pid, GError **error)
{
    g_autofree char *number = g_strstrip(g_strdup(text));
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(number, 10, 1, INT32_MAX, &value, NULL))
        return error_set_usage(error, "-p takes the id of one process, not '%s'", text);
    *pid = (pid_t)value;
    return true;
}

static bool parse_collector(const char *text, enum collector_choice *choice, GError **error)
{
    static const char *const names[] = {
        [COLLECTOR_AUTO] = "auto", [COLLECTOR_KERNEL] = "kernel", [COLLECTOR_USER] = "user"};
    for (*choice = COLLECTOR_AUTO; *choice < G_N_ELEMENTS(names); (*choice)++) {
        if (g_ascii_strcasecmp(text, names[*choice]) == 0)
            return true;
    }
    return error_set_usage(error, "there is no collector '%s': use auto, kernel or user", text);
}

static bool read_options(const struct arguments *arguments, struct session_options *options,
                         GError **error)
{
    options->output_path = arguments->output_path;
    options->running.cgroup = arguments->cgroup;
    options->running.is_machine = arguments->wants_all;
    options->use_debuginfod = arguments->use_debuginfod;
    options->probes_heap = arguments->probes_heap;
    if ((arguments->collector &&
         !parse_collector(arguments->collector, &options->collector, error)) ||
        (arguments->pid && !parse_pid(arguments->pid, &options->running.pid, error)) ||
        (arguments->rate && !parse_rate(arguments->rate, &options->rate_hz, error)) ||
        (arguments->duration &&
         !duration_parse(arguments->duration, &options->duration_ns, error)) ||
        (arguments->keep_last && !duration_parse(arguments->keep_last, &options->keep_ns, error)) ||
        (arguments->resume_after &&
         !duration_parse(arguments->resume_after, &options->resume_after_ns, error)))
        return false;
    options->starts_paused =
        arguments->resume_after ? options->resume_after_ns > 0 : arguments->starts_paused;
    if (options->duration_ns && options->duration_ns <= options->resume_after_ns)
        return error_set_usage(
            error,
            "--duration counts from the program's start, so it must be more than --resume-after");
    if (options->probes_heap && (arguments->cgroup || arguments->wants_all))
        return error_set_usage(error, "--heap probes one process, so it needs a command or -p");
    const char *needs_kernel = session_kernel_only_option(options);
    if (needs_kernel && options->collector == COLLECTOR_USER)
        return error_set_usage(error, "%s works only with the kernel collector", needs_kernel);
    if (arguments->duration && options->duration_ns == 0)
        return error_set_usage(error, "--duration must be more than zero");
    if (arguments->keep_last && options->keep_ns == 0)
        return error_set_usage(error, "--keep-last must be more than zero");
    return true;
}

/* A closed standard stream would be the next file opened, and messages would go into the recording.
 * The program still finds it closed. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
    }
}

static int exit_status_of(const struct end_record *end)
{
    if (end->reason == END_KILLED || end->reason == END_INTERRUPTED)
        return EXIT_SIGNAL_BASE + (int)end->status;
    return (int)end->status;
}

static void present(const struct session_result *result, bool quiet)
{
    g_autoptr(GError) error = NULL;
    if (!quiet && result->can_be_read && !report_print_summary(result->path, stderr, &error))
        message_print(error->message);
    if (result->running_pid == 0)
        return;
    g_autofree char *message = g_strdup_printf(
        "%s; the program runs on as process %d",
        result->end.reason == END_DURATION ? "the time is up" : "recording was stopped",
        result->running_pid);
    message_print(message);
}

static int fail(const GError *error)
{
    message_print(error->message);
    return error->domain == LAUNCH_ERROR ? error->code : EXIT_OWN_FAILURE;
}

static int be_keeper(struct keeper *keeper)
{
    int status = keeper_wait(keeper, message_print);
    return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

static int be_recorder(const struct session_options *options, bool quiet)
{
    g_autoptr(GError) error = NULL;
    struct session_result result = {0};
    if (!session_record(options, &result, &error))
        return fail(error);
    progress_clear();
    present(&result, quiet);
    g_free(result.path);
    return exit_status_of(&result.end);
}

int record_main(int argc, char **argv)
{
    occupy_closed_streams();
    g_autoptr(GError) error = NULL;
    CLEANUP(arguments_deinit) struct arguments arguments = {0};
    CLEANUP(caller_deinit) struct caller caller = {0};
    struct session_options options = {
        .caller = &caller, .tell = message_print, .show_progress = progress_show};
    if (!parse_arguments(&arguments, argc, &argv, &error) ||
        !read_options(&arguments, &options, &error) || !caller_init(&caller, &error))
        return fail(error);
    if (!*argv)
        return be_recorder(&options, arguments.quiet);
    CLEANUP(keeper_deinit) struct keeper keeper;
    if (!keeper_start(&keeper, &caller, &error))
        return fail(error);
    options.command = argv;
    options.keeper = &keeper;
    return keeper.recorder ? be_keeper(&keeper) : be_recorder(&options, arguments.quiet);
}
