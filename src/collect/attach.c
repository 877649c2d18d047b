#include "collect/attach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/process_status.h"

static char **read_command(pid_t pid)
{
    gsize size = 0;
    g_autofree char *words = process_read_file(pid, "cmdline", &size);
    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    /* A program that sets its title leaves a tail of zeros. */
    while (words && size > 0 && words[size - 1] == '\0')
        size--;
    for (const char *word = words; words && word < words + size; word += strlen(word) + 1)
        g_strv_builder_add(command, word);
    return g_strv_builder_end(command);
}

static bool is_own_proc(void)
{
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    return self && g_ascii_strtoll(self, NULL, 10) == getpid();
}

/* One that still has the process's memory. 0 if there is none that can be looked into. */
static pid_t find_live_thread(pid_t pid, GError **error)
{
    g_autoptr(GArray) tids = process_threads(pid);
    for (guint i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
        AUTO_CLOSE int mappings = open(path, O_RDONLY | O_CLOEXEC);
        if (mappings < 0 && errno == EACCES) {
            error_set(error, "process %d is not yours to look into; attach with sudo", pid);
            return 0;
        }
        if (mappings >= 0 && read(mappings, &(char){0}, 1) == 1)
            return tid;
    }
    error_set(error, "process %d has ended, or is a kernel thread", pid);
    return 0;
}

bool attachment_init(struct attachment *attachment, pid_t pid, GError **error)
{
    *attachment = (struct attachment){pid, pidfd_open(pid, 0)};
    if (attachment->fd < 0 && errno == ESRCH)
        return error_set(error, "there is no process %d", pid);
    if (attachment->fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_set(error, "%d is a thread; -p takes the id of its process", pid);
    if (attachment->fd < 0)
        return error_set_system(error, errno, "cannot attach to process %d", pid);
    if (pid == getpid())
        return error_set(error, "process %d is this recorder", pid);

    if (!is_own_proc())
        return error_set(error,
                         "/proc shows another PID namespace than Weft's; mount one for this, "
                         "as `unshare --mount-proc` does");
    pid_t tid = find_live_thread(pid, error);
    if (tid == 0)
        return false;
    attachment->name = g_strchomp(process_read_file(pid, "comm", NULL) ?: g_strdup(""));
    attachment->command = read_command(tid);
    return true;
}

void attachment_deinit(struct attachment *attachment)
{
    close_fd(&attachment->fd);
    g_free(attachment->name);
    g_strfreev(attachment->command);
}

bool attachment_has_ended(const struct attachment *attachment)
{
    return poll(&(struct pollfd){attachment->fd, POLLIN}, 1, 0) > 0;
}
