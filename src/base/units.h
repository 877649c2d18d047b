/* Time: its units, the clock that every timestamp comes from, and durations as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* CLOCK_MONOTONIC. */
uint64_t monotonic_ns(void);
/* The calling thread's. */
uint64_t own_cpu_time_ns(void);

/* Reads "10s", "500ms", "2m" or "1.5" (seconds), in any letter case and locale. */
bool duration_parse(const char *text, uint64_t *duration_ns, GError **error);
