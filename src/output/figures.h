/* Numbers as people read them. Each result is a new string; free it with g_free. */
#pragma once

#include "output/screen.h"

/* Three digits and a unit: "1.25 s", "340 ms". */
char *figure_time(const struct screen *screen, uint64_t time_ns);
/* "12.5%". What is neither none nor all never looks it. */
char *figure_share(double share);
/* A bar that is `width` wide for a share of 1. */
char *figure_bar(const struct screen *screen, double share, uint32_t width);
