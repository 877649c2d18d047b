/* The kernel collector: every switch and wake of a program and its descendants, and timer
 * samples, each with its stacks. The program gets no signals, no stops and no injected code. */
#pragma once

#include "collect/collector.h"

/* Fails with ERROR_PRIVILEGE if root could be expected to succeed. */
struct collector *kernel_collector_create(const struct collector_options *options, GError **error);
