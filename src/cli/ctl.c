#include "cli/ctl.h"

#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/input.h"
#include "collect/control.h"

/* A recording gets its name a moment after its program starts, and that may run this at once. */
#define PATIENCE_NS NS_PER_S
#define RETRY_US 2000

static bool print_help(void)
{
    (void)fputs("Usage: weft ctl [-i FILE] pause|resume|stop|mark NAME\n"
                "Acts on the recording that is being written, and returns when that is done.\n\n"
                "  pause, resume     leave the time between them out\n"
                "  stop              end the recording; the program runs on\n"
                "  mark NAME         name this moment, for `weft report marks` and the timeline\n\n"
                "  -i, --input FILE  the recording; without it, the newest *.weft here\n"
                "  -h, --help        this help\n",
                stdout);
    return true;
}

static bool parse_order(char **words, struct order *order, GError **error)
{
    static const char *const names[] = {[ORDER_PAUSE] = "pause",
                                        [ORDER_RESUME] = "resume",
                                        [ORDER_STOP] = "stop",
                                        [ORDER_MARK] = "mark"};
    guint count = words ? g_strv_length(words) : 0;
    while (count && order->kind < ORDER_KIND_LIMIT &&
           g_ascii_strcasecmp(words[0], names[order->kind]) != 0)
        order->kind++;
    if (order->kind == ORDER_KIND_LIMIT || count != 1U + (order->kind == ORDER_MARK))
        return error_set_usage(error, "ctl takes one of pause, resume, stop and mark NAME");
    if (order->kind == ORDER_MARK &&
        (!*words[1] || g_strlcpy(order->name, words[1], sizeof order->name) > MARK_NAME_LIMIT))
        return error_set_usage(error, "a mark's name has 1 to %d bytes", MARK_NAME_LIMIT);
    return true;
}

static bool deliver(char **inputs, const struct order *order, GError **error)
{
    for (uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;; g_usleep(RETRY_US)) {
        GError **last_error = monotonic_ns() >= deadline_ns ? error : NULL;
        g_autofree char *path = input_choose(inputs, last_error);
        AUTO_CLOSE int connection = path ? control_connect(path, last_error) : -1;
        if (connection >= 0 || last_error)
            return connection >= 0 && control_send(connection, path, order, error);
    }
}

static bool run_ctl(char **argv, GError **error)
{
    g_auto(GStrv) inputs = NULL;
    g_auto(GStrv) operands = NULL;
    gboolean wants_help = false;
    const GOptionEntry entries[] = {
        {"input", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &inputs},
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands},
        {NULL},
    };
    if (!input_parse_options("ctl", entries, argv, &operands, error))
        return false;
    if (wants_help)
        return print_help();
    struct order order = {0};
    return parse_order(operands, &order, error) && deliver(inputs, &order, error);
}

int ctl_main(int argc G_GNUC_UNUSED, char **argv)
{
    g_autoptr(GError) error = NULL;
    return run_ctl(argv, &error) ? 0 : input_fail(error);
}
