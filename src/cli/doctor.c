#include "cli/doctor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "cli/input.h"
#include "collect/caller.h"
#include "collect/facilities.h"
#include "collect/machine.h"
#include "collect/output_file.h"
#include "output/screen.h"

enum {
    INDENT = 2,
    VERDICT_COLUMN = 17,
    DETAIL_COLUMN = 26,
    /* The text also goes into the bug report. */
    WIDEST_SCREEN = 100,
};

static bool print_help(void)
{
    (void)fputs("Usage: weft doctor [--bug-report FILE]\n"
                "Tries what recording needs, and says how to mend what fails. It changes nothing.\n"
                "Under sudo it tries both as root and as you.\n\n"
                "  --bug-report FILE  also write that, with versions and topology, to FILE\n"
                "  -h, --help         this help\n",
                stdout);
    return true;
}

static void print_facility(const struct facility *facility, const struct screen *screen)
{
    static const char *const verdicts[] = {
        [FACILITY_WORKS] = "works", [FACILITY_IS_LIMITED] = "limited", [FACILITY_FAILS] = "no"};
    struct line line = {screen};
    line_pad(&line, INDENT);
    line_put(&line, STYLE_PLAIN, facility->name);
    line_pad(&line, VERDICT_COLUMN - MIN(line.width, VERDICT_COLUMN));
    line_put(&line, STYLE_PLAIN, verdicts[facility->verdict]);
    line_pad(&line, DETAIL_COLUMN - MIN(line.width, DETAIL_COLUMN));
    line_put_wrapped(&line, STYLE_PLAIN, facility->detail);
    /* A command is never broken, so that it can be copied. */
    if (facility->remedy)
        (void)fprintf(screen->stream, "%*s$ %s\n", DETAIL_COLUMN, "", facility->remedy);
}

static void examine(const char *heading, const char *command, FILE *stream)
{
    struct screen screen = {stream,
                            CLAMP(screen_of(stdout).width, 2 * DETAIL_COLUMN, WIDEST_SCREEN)};
    (void)fputs(heading, stream);
    g_autoptr(GArray) facilities = facilities_try();
    for (guint i = 0; i < facilities->len; i++)
        print_facility(&g_array_index(facilities, struct facility, i), &screen);
    g_autofree char *choice =
        g_strdup_printf("`%s` uses %s.", command, facilities_describe_collector());
    (void)fputc('\n', stream);
    screen_paragraph(&screen, STYLE_PLAIN, choice);
}

/* Only a child stays root, and that writes to nothing but a pipe. */
static bool examine_as_root(const struct caller *caller, FILE *stream, GError **error)
{
    int ends[2];
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return error_set_system(error, errno, "cannot start a process");
    if (child == 0) {
        FILE *answer = fdopen(ends[1], "w");
        examine("With sudo:\n", "sudo weft record", answer);
        _exit(fclose(answer) != 0);
    }
    close(ends[1]);
    AUTO_CLOSE int answer = ends[0];
    bool is_caller = caller_leave_root(caller, error);
    char block[BUFSIZ];
    for (ssize_t size; (size = read(answer, block, sizeof block)) > 0;)
        (void)fwrite(block, 1, (size_t)size, stream);
    int status = 0;
    waitpid(child, &status, 0);
    return is_caller && (status == 0 || error_set(error, "the trials as root did not finish"));
}

/* NULL on failure. It has given up sudo's root either way. */
static char *examine_all(GError **error)
{
    /* Children that nobody waits for have no status. */
    (void)signal(SIGCHLD, SIG_DFL);
    CLEANUP(caller_deinit) struct caller caller;
    if (!caller_init(&caller, error))
        return NULL;
    g_autofree char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    bool goes_on = !caller.under_sudo || examine_as_root(&caller, stream, error);
    caller_restore_limits(&caller);
    if (goes_on)
        examine(caller.under_sudo ? "\nWithout sudo:\n" : "", "weft record", stream);
    (void)fclose(stream);
    return goes_on ? g_strdup(text) : NULL;
}

static bool write_bug_report(const char *path, const char *findings, GError **error)
{
    CLEANUP(output_file_deinit) struct output_file file;
    AUTO_CLOSE int fd = output_file_open(&file, path, NULL, error);
    if (fd < 0)
        return false;
    g_autofree char *machine = machine_describe();
    if (dprintf(fd, "%s\n%s", machine, findings) < 0)
        return error_set_system(error, errno, "cannot write %s", path);
    return output_file_commit(&file, error);
}

static bool run_doctor(char **argv, GError **error)
{
    g_autofree char *report_path = NULL;
    g_auto(GStrv) operands = NULL;
    gboolean wants_help = false;
    const GOptionEntry entries[] = {
        {"bug-report", 0, 0, G_OPTION_ARG_FILENAME, &report_path},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands},
        {NULL},
    };
    if (!input_parse_options("doctor", entries, argv, &(char **){NULL}, error))
        return false;
    if (operands)
        return error_set_usage(error, "'%s' is no option; see `weft doctor --help`", operands[0]);
    if (wants_help)
        return print_help();
    g_autofree char *findings = examine_all(error);
    if (!findings)
        return false;
    if (fputs(findings, stdout) < 0 || fflush(stdout) != 0)
        return error_set_system(error, errno, "cannot print what was found");
    return !report_path || write_bug_report(report_path, findings, error);
}

int doctor_main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return run_doctor(argv, &error) ? 0 : input_fail(error);
}
