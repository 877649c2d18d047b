/* What a bug report says of the machine. None of it tells whose that is. */
#pragma once

#define ALLOW_PTRACE "sudo sysctl kernel.yama.ptrace_scope=0"

/* A sysctl's number, or `fallback` if this kernel has none of that name. */
long machine_setting(const char *name, long fallback);

/* Lines of versions, topology and settings, as a new string. */
char *machine_describe(void);
