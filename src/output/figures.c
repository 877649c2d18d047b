#include "output/figures.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

char *figure_time(const struct screen *screen, uint64_t time_ns)
{
    const char *const units[] = {"ns", screen_glyph(screen, "µs", "us"), "ms", "s"};
    if (time_ns == 0)
        return g_strdup("0");
    double value = (double)time_ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    if (unit == 0 || value >= 99.95) {
        g_autofree char *whole = text_count((uint64_t)llround(value));
        return g_strdup_printf("%s %s", whole, units[unit]);
    }
    return g_strdup_printf("%.*f %s", value >= 9.995 ? 1 : 2, value, units[unit]);
}

char *figure_share(double share)
{
    if (share > 0 && share < 0.0005)
        return g_strdup("<0.1%");
    if (share >= 1)
        return g_strdup_printf("%.0f%%", share * 100);
    return g_strdup_printf("%.1f%%", MIN(share * 100, 99.9));
}

char *figure_bar(const struct screen *screen, double share, uint32_t width)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    uint32_t steps = screen->is_utf8 ? G_N_ELEMENTS(eighths) : 1;
    uint32_t length = (uint32_t)lround(CLAMP(share, 0, 1) * width * steps);
    GString *bar = g_string_new(NULL);
    for (uint32_t i = 0; i < length / steps; i++)
        g_string_append(bar, screen_glyph(screen, "█", "#"));
    g_string_append(bar, eighths[length % steps]);
    return g_string_free(bar, false);
}
