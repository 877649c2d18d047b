/* The sampling timers of each CPU, and the choice of their rate.
 *
 * A timer of the program's own would have to be set anew at each context switch, which in a virtual
 * machine costs more than all the rest of recording. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct timers {
    GArray *fds;
    uint32_t rate_hz;
    uint32_t highest_rate_hz; /* that the kernel allows */
    uint32_t settled_rate_hz;
    bool adaptive;
};

/* The most that the kernel allows. */
uint32_t timers_highest_rate_hz(void);
/* The rate that is worth its cost once there are that many samples. */
uint32_t timers_default_rate_hz(uint64_t sample_count);

/* Opens them disabled. With `rate_hz` 0 the rate starts high and falls as samples add up. */
bool timers_init(struct timers *timers, int cpu_count, uint32_t rate_hz, GError **error);
void timers_deinit(struct timers *timers);

/* Has each timer run the BPF program `program_fd`. */
bool timers_start(struct timers *timers, int program_fd, GError **error);
void timers_enable(const struct timers *timers, bool is_enabled);
/* The mean time between two samples on one CPU. */
uint64_t timers_period_ns(const struct timers *timers);
void timers_adapt(struct timers *timers, uint64_t sample_count);
