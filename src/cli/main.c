/* Chooses the command. */
#include <glib.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/ctl.h"
#include "cli/doctor.h"
#include "cli/message.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/view.h"

enum {
    EXIT_USAGE = 2
};

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"record", record_main, "run a program and record where its time goes"},
    {"report", report_main, "show a recording: summary, hotspots, waits, threads, source and more"},
    {"view", view_main,
     "explore a recording in the browser: grid, flame graph, timeline and source"},
    {"ctl", ctl_main, "pause, resume, mark or stop a recording that is being made"},
    {"doctor", doctor_main, "try what recording needs, and say how to mend what fails"},
};

static void print_usage(FILE *stream)
{
    (void)fputs("Weft shows where a multithreaded program's time goes.\n\n"
                "  sudo weft record -- COMMAND...\n"
                "  weft report [VIEW]\n"
                "  weft view\n\nCommands:\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].purpose);
    (void)fputs("\n'weft COMMAND --help' lists a command's options.\n", stream);
}

static int reject(const char *name)
{
    g_autoptr(GString) message = g_string_new(NULL);
    g_string_printf(message, "unknown command '%s'; the commands are", name);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        g_string_append_printf(message, "%s %s", i ? "," : "", commands[i].name);
    message_print(message->str);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    (void)setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    if (strcmp(name, "--version") == 0)
        puts("weft " WEFT_VERSION);
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_usage(stdout);
    else
        return reject(name);
    return 0;
}
