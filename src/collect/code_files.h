/* The files in which a process's allocator may be. Each function returns their paths, which may
 * come twice or lead to nothing. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* A forecast, made without running anything: the program, also behind a wrapper such as env or
 * taskset, the libraries that it names, those that are preloaded, and the system's C library. */
GPtrArray *code_files_of_command(char *const *command);
/* Those that it has mapped, as links in /proc. */
GPtrArray *code_files_of_process(pid_t pid);
