/* flood ROUNDS LIBRARY: takes a step for each line of input, and prints a line after it. The first
 * floods the recorder with events and then loads the library; the second runs the library. */
#include "ping_pong.h"
#include "plugin.h"

static void report_and_await_line(const char *step)
{
    puts(step);
    fflush(stdout);
    require(getchar() == '\n', "getchar");
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage");
    stay_on_this_cpu();
    report_and_await_line("started");
    struct player players[2];
    ping_pong(players, count_argument(argv, 1));
    struct plugin plugin = plugin_load(argv[2]);
    report_and_await_line("loaded");
    plugin.run(0.4);
    return 0;
}
