#include "collect/user/collector.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/units.h"
#include "collect/machine.h"
#include "collect/process_status.h"
#include "collect/user/follower.h"

struct user_collector {
    struct collector base;
    struct collector_options options;
    bool root_would_help;
    struct story story;
    struct follower *follower; /* NULL until it is known which */
    GError *perf_failure;
    bool is_perf_hindered; /* by a limit, though it is allowed */
    pid_t new_pid;
    bool has_begun;
};

static void drop_follower(struct user_collector *collector)
{
    struct follower *follower = g_steal_pointer(&collector->follower);
    if (follower)
        follower->methods->destroy(follower);
}

static char *explain_refusal(const struct user_collector *collector)
{
    long scope = machine_setting("kernel.yama.ptrace_scope", 0);
    /* At 1, Yama lets a process look into its own descendants. At 3, it stops root too. */
    if (scope <= (collector->options.attaches ? 0 : 1))
        return g_strdup(
            "waits have no stacks or objects, since the kernel refuses a look into their "
            "process, as it does for a setuid program; use sudo");
    return g_strdup_printf(
        "waits have no stacks or objects, since Yama refuses a look into the process "
        "(kernel.yama.ptrace_scope is %ld); use sudo%s",
        scope, scope < 3 ? ", or `" ALLOW_PTRACE "`" : "");
}

static bool is_refused(pid_t pid)
{
    CLEANUP(thread_files_deinit) struct thread_files files;
    thread_files_init(&files, (uint32_t)pid, (uint32_t)pid);
    return !thread_read_place(&files, &(struct thread_place){0}) &&
           (errno == EPERM || errno == EACCES);
}

static bool follow(struct collector *base, pid_t pid, GError **error)
{
    struct user_collector *collector = (struct user_collector *)base;
    if (!process_is_own_proc(error))
        return false;
    collector->new_pid = collector->options.attaches ? 0 : pid;
    if (collector->options.attaches && !base->warning && is_refused(pid))
        base->warning = explain_refusal(collector);
    struct follower *follower = collector->follower;
    if (collector->story.ingest)
        return follower->methods->follow(follower, pid, false, error);
    if (follower &&
        !follower->methods->follow(follower, pid, collector->new_pid, &collector->perf_failure)) {
        collector->is_perf_hindered = true;
        drop_follower(collector);
    }
    return true;
}

static void describe(struct collector *base, struct ingest_options *options)
{
    struct user_collector *collector = (struct user_collector *)base;
    if (!collector->follower) {
        struct follower *follower = collector->follower =
            proc_follower_create(&collector->story, collector->options.rate_hz, collector->new_pid);
        follower->methods->follow(follower, collector->new_pid, collector->new_pid, NULL);
        base->environment = g_strdupv(follower->environment);
    }
    options->run.collector = "user";
    options->run.measures = collector->follower->measures;
    options->run.rate_hz = collector->follower->rate_hz;
}

static void note_privilege(const struct user_collector *collector)
{
    if (collector->is_perf_hindered) {
        g_autofree char *note =
            g_strdup_printf("Perf events were not used: %s.", collector->perf_failure->message);
        ingest_add_note(collector->story.ingest, note);
    }
    if (!collector->root_would_help)
        return;
    ingest_add_note(
        collector->story.ingest,
        collector->perf_failure
            ? "Recorded without perf events; sudo would add exact times, wakers and kernel stacks."
            : "Recorded without root; sudo would add exact waits, wakers and kernel stacks.");
}

static void drain(struct collector *base, struct ingest *ingest, uint64_t watermark_ns)
{
    struct user_collector *collector = (struct user_collector *)base;
    struct epoll_event events[64];
    epoll_wait(base->fd, events, G_N_ELEMENTS(events), 0);
    collector->story.ingest = ingest;
    base->due_ns =
        watermark_ns + collector->follower->methods->advance(collector->follower, watermark_ns);
    if (ingest->started && !collector->has_begun)
        note_privilege(collector);
    collector->has_begun = ingest->started;
    ingest_settle(ingest, watermark_ns);
}

static bool take_census(struct collector *base, struct ingest *ingest, pid_t pid,
                        GError **error G_GNUC_UNUSED)
{
    struct user_collector *collector = (struct user_collector *)base;
    collector->story.ingest = ingest;
    collector->follower->methods->take_census(collector->follower, pid);
    drain(base, ingest, monotonic_ns());
    return true;
}

static void release(struct collector *base, struct ingest *ingest, pid_t pid)
{
    struct follower *follower = ((struct user_collector *)base)->follower;
    follower->methods->release(follower, pid);
    tasks_end_process(ingest, (uint32_t)pid);
}

static void sample(struct collector *base, bool is_wanted)
{
    struct follower *follower = ((struct user_collector *)base)->follower;
    follower->methods->sample(follower, is_wanted);
}

static void stop(struct collector *base, struct ingest *ingest,
                 struct end_record *end G_GNUC_UNUSED)
{
    struct user_collector *collector = (struct user_collector *)base;
    collector->story.ingest = ingest;
    collector->follower->methods->stop(collector->follower);
    if (!collector->story.lookout.was_refused)
        return;
    g_autofree char *cause = explain_refusal(collector);
    g_autofree char *note = g_strdup_printf("Some or all %s.", cause);
    ingest_add_note(ingest, note);
}

static void destroy(struct collector *base)
{
    struct user_collector *collector = (struct user_collector *)base;
    drop_follower(collector);
    story_deinit(&collector->story);
    g_clear_error(&collector->perf_failure);
    close_fd(&base->fd);
    g_free(collector);
}

struct collector *user_collector_create(const struct collector_options *options,
                                        bool root_would_help)
{
    static const struct collector_methods methods = {
        follow, describe, take_census, drain, sample, stop, destroy, .release = release};
    struct user_collector *collector = g_new(struct user_collector, 1);
    *collector = (struct user_collector){
        {&methods, .fd = epoll_create1(EPOLL_CLOEXEC)}, *options, root_would_help};
    collector->follower = perf_follower_create(&collector->story, options->rate_hz,
                                               collector->base.fd, &collector->perf_failure);
    collector->is_perf_hindered = !collector->follower && errno == ENOMEM;
    return &collector->base;
}
