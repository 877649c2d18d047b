/* plugin_host SECONDS LIBRARY...: loads, runs and unloads each in turn. Prints where each was and
 * the CPU time that it took. */
#include "plugin.h"

int main(int argc, char **argv)
{
    /* Without a buffer to allocate, printing cannot move the next library. */
    setvbuf(stdout, NULL, _IONBF, 0);
    for (int index = 2; index < argc; index++) {
        struct plugin plugin = plugin_load(argv[index]);
        double cpu_s = plugin.run(seconds_argument(argv, 1));
        printf("%c{\"address\": %ju, \"cpu_s\": %f}\n", index > 2 ? ',' : '[',
               (uintmax_t)(uintptr_t)plugin.run, cpu_s);
        dlclose(plugin.handle);
    }
    puts("]");
    return 0;
}
