/* Which core and socket each CPU belongs to. */
#pragma once

#include <glib.h>

/* A struct cpu_record for each online CPU that `folder` (/sys/devices/system/cpu) describes. Cores
 * are numbered through the whole machine, as lscpu does. */
GArray *topology_read(const char *folder, int cpu_count);
/* The same for this machine. */
GArray *topology_of_machine(void);
