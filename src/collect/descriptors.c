#include "collect/descriptors.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/cleanup.h"

GArray *descriptors_list_inherited(void)
{
    GArray *inherited = g_array_new(false, false, sizeof(int));
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        int fd = (int)strtol(name, NULL, 10);
        /* One that closes on exec, like the directory's, cannot have come through one. */
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            g_array_append_val(inherited, fd);
    }
    return inherited;
}

void descriptors_let_go(const GArray *inherited, int kept)
{
    for (guint i = 0; i < inherited->len; i++) {
        int fd = g_array_index(inherited, int, i);
        if (fd != kept)
            close(fd);
    }
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null >= 0) {
        dup2(null, STDIN_FILENO);
        dup2(null, STDOUT_FILENO);
    }
}
