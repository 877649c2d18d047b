#include "cli/progress.h"

#include <unistd.h>

#include "base/units.h"
#include "output/screen.h"

/* Faster than this, the line flickers and nobody can read it. */
#define REDRAW_INTERVAL_NS (100 * NS_PER_MS)

static GMutex lock;
static uint64_t shown_at_ns; /* 0 while there is no line */

void progress_show(const char *step)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    uint64_t now_ns = monotonic_ns();
    if ((shown_at_ns && now_ns - shown_at_ns < REDRAW_INTERVAL_NS) || !isatty(STDERR_FILENO) ||
        g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    shown_at_ns = now_ns;

    /* A line that reached the edge would wrap, and could not be overwritten. */
    struct screen screen = screen_of(stderr);
    g_autofree char *message = g_strconcat("weft: ", step, NULL);
    g_autofree char *text = screen_text(&screen, message);
    g_autofree char *fitting = screen_cut(&screen, text, screen.width - 1, CUT_MIDDLE);
    fprintf(stderr, "\r%s\x1b[K", fitting);
}

void progress_clear(void)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);
    if (shown_at_ns)
        fputs("\r\x1b[K", stderr);
    shown_at_ns = 0;
}
