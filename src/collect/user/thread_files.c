#include "collect/user/thread_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/units.h"

enum {
    TEXT_LIMIT = 8192, /* the status has masks of up to 8,192 CPUs */
    PATH_LIMIT = 64,
};

/* As proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_USER_TICKS = 14,
    STAT_KERNEL_TICKS = 15,
    STAT_CHILDRENS_KERNEL_TICKS = 17,
    STAT_THREAD_COUNT = 20,
    STAT_MEMORY_SIZE = 23,
    STAT_CODE_START = 26,
    STAT_STACK_START = 28,
    STAT_CPU = 39,
};

void thread_files_init(struct thread_files *files, uint32_t pid, uint32_t tid)
{
    *files = (struct thread_files){pid, tid, {-1, -1, -1, -1}};
}

void thread_files_deinit(struct thread_files *files)
{
    for (enum thread_file file = 0; file < THREAD_FILE_LIMIT; file++)
        close_fd(&files->fds[file]);
}

/* Descriptors are given out from 0, so a low one shows that half are still free. */
static bool may_keep(int fd)
{
    struct rlimit limit = {0};
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

/* The text lasts until the next call. */
static char *read_text(struct thread_files *files, enum thread_file file)
{
    static const char *const names[] = {"schedstat", "stat", "status", "syscall"};
    static char text[TEXT_LIMIT];
    int *fd = &files->fds[file];
    bool is_kept = *fd >= 0;
    if (!is_kept) {
        char path[PATH_LIMIT];
        g_snprintf(path, sizeof path, "/proc/%u/task/%u/%s", files->pid, files->tid, names[file]);
        *fd = open(path, O_RDONLY | O_CLOEXEC);
        if (*fd < 0)
            return NULL;
    }
    ssize_t size = pread(*fd, text, sizeof text - 1, 0);
    int failure = errno;
    if (!is_kept && !may_keep(*fd))
        close_fd(fd);
    errno = failure;
    text[MAX(size, 0)] = '\0';
    return size > 0 ? text : NULL;
}

bool thread_read_clocks(struct thread_files *files, struct thread_clocks *clocks)
{
    char *text = read_text(files, THREAD_FILE_SCHEDSTAT);
    if (!text)
        return false;
    clocks->run_ns = strtoull(text, &text, 10);
    clocks->ready_ns = strtoull(text, &text, 10);
    clocks->run_count = strtoull(text, &text, 10);
    return true;
}

bool thread_read_facts(struct thread_files *files, struct thread_facts *facts)
{
    char *text = read_text(files, THREAD_FILE_STAT);
    return text && thread_parse_facts(text, facts);
}

bool thread_parse_facts(char *text, struct thread_facts *facts)
{
    const char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < strlen(") R"))
        return false;
    *rest = '\0';
    *facts = (struct thread_facts){.state = rest[2]};
    g_strlcpy(facts->name, name + 1, sizeof facts->name);

    uint64_t fields[STAT_CPU + 1];
    rest += strlen(") R");
    for (int field = STAT_STATE + 1; field <= STAT_CPU; field++)
        fields[field] = strtoull(rest, &rest, 10);
    facts->cpu = (uint32_t)fields[STAT_CPU];
    uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
    facts->kernel_ns = fields[STAT_KERNEL_TICKS] * tick_ns;
    for (int field = STAT_USER_TICKS; field <= STAT_CHILDRENS_KERNEL_TICKS; field++)
        facts->family_ns += fields[field] * tick_ns;
    facts->thread_count = (uint32_t)fields[STAT_THREAD_COUNT];
    facts->memory_size = fields[STAT_MEMORY_SIZE];
    facts->image = fields[STAT_STACK_START] && fields[STAT_CODE_START]
                       ? fields[STAT_CODE_START] ^ fields[STAT_STACK_START]
                       : 0;
    return facts->state != 'Z' && facts->state != 'X';
}

/* What follows the label, or NULL. */
static char *read_status(struct thread_files *files, const char *label)
{
    char *text = read_text(files, THREAD_FILE_STATUS);
    char *line = text ? strstr(text, label) : NULL;
    return line ? line + strlen(label) : NULL;
}

bool thread_read_block_count(struct thread_files *files, uint64_t *count)
{
    const char *value = read_status(files, "\nvoluntary_ctxt_switches:");
    if (value)
        *count = strtoull(value, NULL, 10);
    return value != NULL;
}

bool thread_read_place(struct thread_files *files, struct thread_place *place)
{
    char *text = read_text(files, THREAD_FILE_SYSCALL);
    if (!text)
        return false;
    if (g_str_has_prefix(text, "running")) {
        errno = EAGAIN;
        return false;
    }
    *place = (struct thread_place){strtoll(text, &text, 10)};
    for (size_t i = 0; place->call_number >= 0 && i < CALL_ARGUMENT_LIMIT; i++)
        place->arguments[i] = strtoull(text, &text, 16);
    place->stack_pointer = strtoull(text, &text, 16);
    place->instruction_pointer = strtoull(text, &text, 16);
    return true;
}

struct own_id thread_read_own_id(struct thread_files *files)
{
    char *ids = read_status(files, "\nNSpid:");
    uint32_t count = 0;
    uint32_t innermost = 0;
    for (; ids && *ids == '\t'; count++)
        innermost = (uint32_t)strtoul(ids, &ids, 10);
    char path[PATH_LIMIT];
    g_snprintf(path, sizeof path, "/proc/%u/ns/pid", files->tid);
    struct stat status;
    if (count < 2 || stat(path, &status) != 0)
        return (struct own_id){0};
    return (struct own_id){(uint32_t)status.st_ino, innermost};
}
