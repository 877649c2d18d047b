#include "collect/attach.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "collect/process_status.h"
#include "ingest/tasks.h"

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

static bool find_process(struct attachment *attachment, pid_t pid, GError **error)
{
    attachment->pid = pid;
    attachment->fd = pidfd_open(pid, 0);
    if (attachment->fd < 0 && errno == ESRCH)
        return error_set(error, "there is no process %d", pid);
    if (attachment->fd < 0 && (errno == EINVAL || errno == ENOENT))
        return error_set(error, "%d is a thread; -p takes the id of its process", pid);
    if (attachment->fd < 0)
        return error_set_system(error, errno, "cannot attach to process %d", pid);
    if (pid == getpid())
        return error_set(error, "process %d is this recorder", pid);

    if (!process_is_own_proc(error))
        return false;
    pid_t tid = process_live_thread(pid);
    if (tid < 0)
        return error_set(error, "process %d is not yours to look into; attach with sudo", pid);
    if (tid == 0)
        return error_set(error, "process %d has ended, or is a kernel thread", pid);
    attachment->name = g_strchomp(process_read_file(pid, "comm", NULL) ?: g_strdup(""));
    attachment->command = read_command(tid);
    return true;
}

static bool find_group(struct attachment *attachment, const char *cgroup, pid_t helper,
                       GError **error)
{
    if (!process_is_own_proc(error))
        return false;
    attachment->group = g_new(struct group, 1);
    if (!group_init(attachment->group, cgroup, helper, error))
        return false;
    char *folder = attachment->group->folder;
    attachment->name = folder ? g_path_get_basename(folder) : g_strdup("system");
    attachment->command = g_strdupv((char *[]){folder ? "--cgroup" : "-a", folder, NULL});
    return true;
}

bool attachment_init(struct attachment *attachment, const struct attachment_choice *choice,
                     pid_t helper, GError **error)
{
    *attachment = (struct attachment){.fd = -1};
    return choice->pid ? find_process(attachment, choice->pid, error)
                       : find_group(attachment, choice->cgroup, helper, error);
}

void attachment_deinit(struct attachment *attachment)
{
    close_fd(&attachment->fd);
    if (attachment->group)
        group_deinit(attachment->group);
    g_free(attachment->group);
    g_free(attachment->name);
    g_strfreev(attachment->command);
}

bool attachment_follow(const struct attachment *attachment, struct collector *collector,
                       GError **error)
{
    return attachment->group ? group_follow(attachment->group, collector, error)
                             : collector->methods->follow(collector, attachment->pid, error);
}

bool attachment_take_census(const struct attachment *attachment, struct collector *collector,
                            struct ingest *ingest, GError **error)
{
    if (attachment->group)
        return group_take_census(attachment->group, ingest, error);
    return collector->methods->take_census(collector, ingest, attachment->pid, error) &&
           (tasks_find_process(ingest, (uint32_t)attachment->pid) ||
            error_set(error, "process %d ended before it could be recorded", attachment->pid));
}

bool attachment_has_ended(const struct attachment *attachment)
{
    return attachment->group ? attachment->group->is_gone
                             : poll(&(struct pollfd){attachment->fd, POLLIN}, 1, 0) > 0;
}
