/* What /proc says about another process. It may be gone, so every answer has a value for that. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* NULL when it cannot be read. `size` may be NULL. */
char *process_read_file(pid_t pid, const char *name, gsize *size);
/* Fails unless /proc shows the ids of the recorder's own PID namespace. */
bool process_is_own_proc(GError **error);
bool process_is_sudo(pid_t pid);
/* Each of these is -1 when unknown. */
pid_t process_parent(pid_t pid);
long process_real_uid(pid_t pid);
int process_umask(pid_t pid);
/* Unlike prlimit, this needs no capability. */
bool process_limits(pid_t pid, struct rlimit limits[RLIM_NLIMITS]);
/* How many CPUs a thread may run on; 0 if it is gone. */
uint32_t process_allowed_cpus(pid_t tid);
/* The ids of its threads; none if it is gone. */
GArray *process_threads(pid_t pid);
/* A thread that still has its memory. 0 for a kernel thread and once it has ended; -1 if this user
 * may not look into it. */
pid_t process_live_thread(pid_t pid);
