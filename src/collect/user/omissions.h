/* Notes on what polling and the preloaded sampler have missed. */
#pragma once

#include "collect/user/roster.h"

/* The CPU time of a live process and of the descendants that it has waited for; 0 if it is gone. */
uint64_t omissions_family_cpu_ns(pid_t pid);

/* `earlier_ns` is what the processes had used before they were polled, and `seen_ns` all since. */
void omissions_note_unseen(const struct roster *roster, uint64_t earlier_ns, uint64_t seen_ns);
/* Call once the roster is cleared. `failure` says why there is no sampler, or is NULL. */
void omissions_note_unsampled(const struct roster *roster, bool has_sampler, const GError *failure);
