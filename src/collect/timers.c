#include "collect/timers.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "base/units.h"
#include "collect/machine.h"
#include "collect/perf_event.h"

/* A share measured by 1,000 samples is within 3 points 19 times in 20, so a short program gets
 * those quickly. After that, what an interrupt costs matters more. */
static const struct {
    uint64_t from_sample;
    uint32_t rate_hz;
} default_rates[] = {{0, 999}, {1000, 499}, {2000, 199}};

/* A program whose work repeats can fall in step with one timer, so that the same moment of it is
 * sampled again and again. So each CPU has two, which share the rate in the golden ratio: no cycle
 * fits both periods. */
static const double rate_shares[] = {0.618034, 0.381966};

enum {
    /* The kernel runs no software timer faster than this. */
    TIMER_RATE_LIMIT_HZ = 100000
};

uint32_t timers_highest_rate_hz(void)
{
    long rate_hz = machine_setting("kernel.perf_event_max_sample_rate", TIMER_RATE_LIMIT_HZ);
    return (uint32_t)CLAMP(rate_hz, 1, TIMER_RATE_LIMIT_HZ);
}

uint32_t timers_default_rate_hz(uint64_t sample_count)
{
    size_t step = G_N_ELEMENTS(default_rates) - 1;
    while (sample_count < default_rates[step].from_sample)
        step--;
    return default_rates[step].rate_hz;
}

static uint32_t default_rate_hz(const struct timers *timers, uint64_t sample_count)
{
    return MIN(timers_default_rate_hz(sample_count), timers->highest_rate_hz);
}

static uint64_t own_period_ns(const struct timers *timers, guint index)
{
    double share = rate_shares[index % G_N_ELEMENTS(rate_shares)];
    return (uint64_t)((double)timers_period_ns(timers) / share);
}

static bool open_timer(struct timers *timers, int cpu, GError **error)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = own_period_ns(timers, timers->fds->len),
        .disabled = true,
    };
    int fd = perf_event_open(attributes, -1, cpu);
    if (fd < 0 && errno == EACCES)
        return error_set(
            error,
            "the kernel refuses sampling timers, as Debian's does even to CAP_PERFMON when "
            "kernel.perf_event_paranoid is 3: use sudo, or `sysctl kernel.perf_event_paranoid=2`");
    if (fd < 0)
        return errno == ENODEV ||
               error_set_system(error, errno, "cannot open a sampling timer on CPU %d", cpu);
    g_array_append_val(timers->fds, fd);
    return true;
}

bool timers_init(struct timers *timers, int cpu_count, uint32_t rate_hz, GError **error)
{
    *timers = (struct timers){
        .fds = g_array_new(false, false, sizeof(int)),
        .highest_rate_hz = timers_highest_rate_hz(),
        .adaptive = rate_hz == 0,
    };
    timers->rate_hz = rate_hz ? MIN(rate_hz, timers->highest_rate_hz) : default_rate_hz(timers, 0);
    timers->settled_rate_hz = rate_hz ? timers->rate_hz : default_rate_hz(timers, UINT64_MAX);

    for (int cpu = 0; cpu < cpu_count; cpu++) {
        for (size_t i = 0; i < G_N_ELEMENTS(rate_shares); i++) {
            if (!open_timer(timers, cpu, error))
                return false;
        }
    }
    return true;
}

void timers_deinit(struct timers *timers)
{
    for (guint i = 0; timers->fds && i < timers->fds->len; i++)
        close(g_array_index(timers->fds, int, i));
    g_clear_pointer(&timers->fds, g_array_unref);
}

bool timers_start(struct timers *timers, int program_fd, GError **error)
{
    for (guint i = 0; i < timers->fds->len; i++) {
        int fd = g_array_index(timers->fds, int, i);
        if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
            return error_set_system(error, errno, "cannot start a sampling timer");
    }
    return true;
}

void timers_enable(const struct timers *timers, bool is_enabled)
{
    for (guint i = 0; i < timers->fds->len; i++)
        ioctl(g_array_index(timers->fds, int, i),
              is_enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t timers_period_ns(const struct timers *timers)
{
    return NS_PER_S / timers->rate_hz;
}

void timers_adapt(struct timers *timers, uint64_t sample_count)
{
    if (!timers->adaptive || timers->rate_hz == default_rate_hz(timers, sample_count))
        return;
    timers->rate_hz = default_rate_hz(timers, sample_count);
    for (guint i = 0; i < timers->fds->len; i++) {
        uint64_t period_ns = own_period_ns(timers, i);
        ioctl(g_array_index(timers->fds, int, i), PERF_EVENT_IOC_PERIOD, &period_ns);
    }
}
