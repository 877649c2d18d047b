#include "base/units.h"

#include <math.h>
#include <time.h>

#include "base/error.h"

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

uint64_t own_cpu_time_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool duration_parse(const char *text, uint64_t *duration_ns, GError **error)
{
    static const struct {
        const char *name;
        uint64_t size_ns;
    } units[] = {
        {"", NS_PER_S},         {"ns", 1},
        {"us", NS_PER_US},      {"µs", NS_PER_US},
        {"ms", NS_PER_MS},      {"s", NS_PER_S},
        {"sec", NS_PER_S},      {"m", 60 * NS_PER_S},
        {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
    };
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    char *rest = NULL;
    double number = g_ascii_strtod(trimmed, &rest);
    for (size_t i = 0; rest != trimmed && i < G_N_ELEMENTS(units); i++) {
        double value_ns = round(number * (double)units[i].size_ns);
        if (g_ascii_strcasecmp(g_strchug(rest), units[i].name) == 0 && value_ns >= 0 &&
            value_ns < (double)(INT64_MAX / 2)) {
            *duration_ns = (uint64_t)value_ns;
            return true;
        }
    }
    return error_set_usage(error, "'%s' is not a time: write it like 10s, 500ms, 1.5 or 2m", text);
}
