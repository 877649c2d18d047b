#include "cli/view.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "cli/input.h"
#include "cli/message.h"
#include "cli/progress.h"
#include "collect/caller.h"
#include "query/request.h"
#include "server/server.h"

enum {
    /* After this long, an answer that is still being worked out is not waited for. */
    STOP_TIMEOUT_S = 1
};

struct options {
    char **inputs;
    char *port;
    char **source_maps;
    gboolean stays_closed;
    gboolean wants_help;
    char **operands;
};

static void options_deinit(struct options *options)
{
    g_strfreev(options->inputs);
    g_free(options->port);
    g_strfreev(options->source_maps);
    g_strfreev(options->operands);
}

static bool parse_options(struct options *options, char **argv, uint16_t *port, GError **error)
{
    const GOptionEntry entries[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs},
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &options->port},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->source_maps},
        {"no-open", 0, 0, G_OPTION_ARG_NONE, &options->stays_closed},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &options->wants_help},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->operands},
        {NULL},
    };
    if (!input_parse_options("view", entries, argv, &options->operands, error))
        return false;
    if (options->operands)
        return error_set_usage(error, "'%s' is no option; see `weft view --help`",
                               options->operands[0]);
    guint64 number = 0;
    if (options->port &&
        !g_ascii_string_to_unsigned(options->port, 10, 0, UINT16_MAX, &number, NULL))
        return error_set_usage(error, "--port takes a number up to 65535, not '%s'", options->port);
    *port = (uint16_t)number;
    CLEANUP(request_deinit) struct request request = {0};
    struct request_words words = {.source_maps = (const char *const *)options->source_maps};
    return request_init(&request, &words, error);
}

static bool print_help(void)
{
    (void)fputs(
        "Usage: weft view [OPTION]...\n"
        "Serves a recording to the browser, on this machine only, until Ctrl-C.\n\nOptions:\n"
        "  -i, --input FILE      the recording; without it, the newest *.weft here\n"
        "  --port N              listen on this port; by default on any that is free\n"
        "  --no-open             only print the address\n"
        "  --source-map OLD=NEW  look under NEW for the source files under OLD\n"
        "  -h, --help            this help\n\n"
        "From another machine: ssh -L 8000:127.0.0.1:8000 HOST, and there weft view --port 8000\n",
        stdout);
    return true;
}

static bool leave_root(GError **error)
{
    CLEANUP(caller_deinit) struct caller caller;
    return caller_init(&caller, error) && caller_leave_root(&caller, error);
}

#ifdef WEFT_HAS_VIEWER

/* The browser outlives the viewer, and is not interrupted with it. */
static void detach(void *unused G_GNUC_UNUSED)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
}

/* Without a screen, xdg-open would start a text browser. */
static void open_browser(const struct server *server)
{
    if (!g_getenv("DISPLAY") && !g_getenv("WAYLAND_DISPLAY") && !g_getenv("BROWSER"))
        return;
    g_autofree char *url = server_ticket_url(server);
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async(NULL, (char *[]){"xdg-open", url, NULL}, NULL, flags, detach, NULL, NULL,
                       NULL))
        message_print("xdg-open is not there to start a browser; open the address yourself");
}

static void leave_at_once(int number G_GNUC_UNUSED)
{
    _exit(0);
}

static bool serve(struct server_options *wanted, bool opens_browser, GError **error)
{
    uint64_t started_ns = 0;
    input_show_progress(&wanted->reading, &started_ns);
    struct server *server = server_start(wanted, error);
    progress_clear();
    if (!server)
        return false;

    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    g_autofree char *url = server_url(server);
    bool is_told = puts(url) >= 0 && fflush(stdout) == 0;
    if (!is_told)
        error_set_system(error, errno, "cannot print the address");
    if (is_told && isatty(STDERR_FILENO))
        message_print("serving the recording at that address; Ctrl-C stops it");
    if (is_told && opens_browser)
        open_browser(server);
    if (is_told)
        sigwait(&endings, &(int){0});
    (void)signal(SIGALRM, leave_at_once);
    alarm(STOP_TIMEOUT_S);
    server_stop(server);
    alarm(0);
    return is_told;
}

#else

static bool serve(struct server_options *wanted G_GNUC_UNUSED, bool opens_browser G_GNUC_UNUSED,
                  GError **error)
{
    return error_set(error, "this Weft was built without the viewer (-Dviewer=disabled)");
}

#endif

static bool run_view(char **argv, GError **error)
{
    CLEANUP(options_deinit) struct options options = {0};
    uint16_t port = 0;
    if (!parse_options(&options, argv, &port, error))
        return false;
    if (options.wants_help)
        return print_help();
    g_autofree char *path = leave_root(error) ? input_choose(options.inputs, error) : NULL;
    return path && serve(&(struct server_options){path, options.source_maps, port},
                         !options.stays_closed, error);
}

int view_main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return run_view(argv, &error) ? 0 : input_fail(error);
}
