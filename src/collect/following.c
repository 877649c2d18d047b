#include "collect/following.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/units.h"
#include "collect/control.h"
#include "ingest/pauses.h"

/* The collector asks for a drain when it needs one. This is for a quiet program. */
#define DRAIN_INTERVAL_NS (50 * NS_PER_MS)
/* How long a program that was told to end gets, before the recording ends without it. */
#define GRACE_NS NS_PER_S
/* A second Ctrl-C later than this is meant for the program, as in a debugger or a shell. */
#define IMPATIENCE_NS (10 * NS_PER_S)
/* A process is reported dead just before its threads leave their CPUs for the last time. */
#define LAST_SWITCH_NS (100 * NS_PER_MS)

void session_tell(const struct session *session, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    session->options->tell(message);
}

static void on_signal(struct session *session, int number)
{
    uint64_t now_ns = monotonic_ns();
    bool insists = number == SIGTERM || number == SIGHUP;
    if (session_attaches(session)) {
        session->is_told_to_stop |= insists || number == SIGINT || number == SIGQUIT;
        return;
    }
    if (number == SIGINT) {
        insists = session->interrupted_ns && now_ns - session->interrupted_ns < IMPATIENCE_NS;
        session->hint_ns = session->interrupted_ns ? NEVER : now_ns + GRACE_NS / 2;
        session->interrupted_ns = now_ns;
    }
    if (insists && session->give_up_ns == NEVER) {
        session->give_up_ns = now_ns + GRACE_NS;
        session->stop_signal = number;
    }
}

/* Sleeps until there is something to do, and at most until `deadline_ns`. */
static void wait_for_news(struct session *session, int collector_fd, uint64_t deadline_ns)
{
    uint64_t now_ns = monotonic_ns();
    deadline_ns = MIN(deadline_ns, session->give_up_ns);
    struct timespec timeout = {
        .tv_nsec = (long)(CLAMP(deadline_ns, now_ns, now_ns + DRAIN_INTERVAL_NS) - now_ns)};
    struct pollfd watched[] = {{session->signals.fd, POLLIN},
                               {collector_fd, POLLIN},
                               {session->control, POLLIN},
                               {session->attachment.fd, POLLIN}};
    ppoll(watched, G_N_ELEMENTS(watched), &timeout, NULL);
    session->has_order = watched[2].revents;

    for (int number; watched[0].revents &&
                     (number = signals_next(&session->signals, session->launch.pid)) != 0;) {
        launch_has_ended(&session->launch);
        on_signal(session, number);
    }
    if (monotonic_ns() >= session->hint_ns && session->launch.pid != 0) {
        session->hint_ns = NEVER;
        session_tell(session, "still recording, since %s has not ended; press Ctrl-C again to stop",
                     session->program);
    }
}

static uint64_t after_start(const struct session *session, uint64_t delay_ns)
{
    return delay_ns && session->ingest->started ? session->ingest->start_ns + delay_ns : NEVER;
}

static uint64_t time_limit_ns(const struct session *session)
{
    return after_start(session, session->options->duration_ns);
}

static void set_paused(struct session *session, bool is_paused)
{
    surroundings_measure(&session->surroundings, session->ingest);
    session->collector->methods->sample(session->collector, !is_paused);
    (is_paused ? pauses_begin : pauses_end)(session->ingest);
    session->resume_after_ns = 0;
}

static void tend_file(struct session *session)
{
    /* A recording ends with the program's last event, so the time since must push none out. */
    bool runs_on =
        session->attachment.group || tasks_find_process(session->ingest, (uint32_t)session->pid);
    g_autoptr(GError) error = NULL;
    if (!output_file_commit(&session->file, &error) ||
        (runs_on && !trimmer_advance(&session->trimmer, session->ingest->written_ns, &error)))
        session_tell(session, "%s", error->message);
}

static void drain(struct session *session)
{
    session->collector->methods->drain(session->collector, session->ingest,
                                       MIN(monotonic_ns(), time_limit_ns(session)));
    if (session->ingest->now_ns >= after_start(session, session->resume_after_ns))
        set_paused(session, false);
    if (session->ingest->started)
        tend_file(session);
    if (surroundings_are_due(&session->surroundings, session->ingest))
        surroundings_measure(&session->surroundings, session->ingest);
}

static void update_group(const struct session *session)
{
    struct group *group = session->attachment.group;
    uint64_t now_ns = monotonic_ns();
    if (group && now_ns >= group->due_ns && now_ns < time_limit_ns(session))
        group_update(group, session->ingest);
}

/* An order takes effect after all that happened before it was given. */
static void obey(struct session *session)
{
    struct order order;
    int connection = session->ingest->started && session->has_order
                         ? control_receive(session->control, &order)
                         : -1;
    if (connection < 0)
        return;
    drain(session);
    if (order.kind == ORDER_STOP) {
        session->stopper = connection;
        session->is_told_to_stop = true;
        return;
    }
    if (order.kind == ORDER_MARK)
        ingest_add_mark(session->ingest, order.name);
    else
        set_paused(session, order.kind == ORDER_PAUSE);
    control_confirm(connection);
}

static struct end_record finish_with_program(struct session *session)
{
    uint64_t deadline_ns = MIN(monotonic_ns() + LAST_SWITCH_NS, time_limit_ns(session));
    for (drain(session); tasks_find_process(session->ingest, (uint32_t)session->pid) &&
                         monotonic_ns() < deadline_ns;
         drain(session))
        g_usleep(100);

    if (session_attaches(session))
        return (struct end_record){.reason = END_GONE};
    int status = session->launch.wait_status;
    if (WIFSIGNALED(status))
        return (struct end_record){.reason = END_KILLED, .status = WTERMSIG(status)};
    return (struct end_record){.reason = END_EXITED, .status = WEXITSTATUS(status)};
}

static uint64_t next_duty_ns(const struct session *session)
{
    const struct group *group = session->attachment.group;
    uint64_t due_ns = MIN(time_limit_ns(session), after_start(session, session->resume_after_ns));
    due_ns = MIN(due_ns, session->collector->due_ns ?: NEVER);
    due_ns = MIN(due_ns, session->watcher.due_ns ?: NEVER);
    return group ? MIN(due_ns, group->due_ns) : due_ns;
}

struct end_record session_follow_program(struct session *session)
{
    while (session_attaches(session) ? !attachment_has_ended(&session->attachment)
                                     : session->launch.pid != 0) {
        update_group(session);
        drain(session);
        obey(session);
        if (session->is_told_to_stop)
            return (struct end_record){.reason = END_STOPPED};
        if (session->ingest->now_ns >= time_limit_ns(session))
            return (struct end_record){.reason = END_DURATION};
        if (monotonic_ns() >= session->give_up_ns || !recording_writer_check(session->writer, NULL))
            return (struct end_record){.reason = END_INTERRUPTED, .status = session->stop_signal};
        watcher_advance(&session->watcher, session->ingest);
        wait_for_news(session, session->collector->fd, next_duty_ns(session));
    }
    return finish_with_program(session);
}

void session_outlast_program(struct session *session, const GError *failure)
{
    if (launch_has_ended(&session->launch))
        return;
    session_tell(session, "%s; the recording stops here and %s runs on", failure->message,
                 session->program);
    while (session->launch.pid != 0 && monotonic_ns() < session->give_up_ns &&
           monotonic_ns() < time_limit_ns(session))
        wait_for_news(session, -1, time_limit_ns(session));
}
