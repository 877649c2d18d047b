#include "synthesize_machine.h"

/* Of the order that Linux has on a server. */
enum {
    SLICE_NS = 3 * 1000 * 1000, /* after which a thread makes way for a ready one */
    IDLE_EXIT_NS = 4000,        /* an idle CPU takes one to two times this to run a thread */
    RESUME_NS = 1500,           /* to return from a call that blocked */
    SAME_CPU_ODDS = 32,         /* one in so many woken threads preempts its waker */
};

/* When a thread gets its idle CPU, is interrupted in a wait, or comes to a sample or an action. */
struct alarm {
    uint64_t time_ns;
    struct thread *thread;
};

struct machine {
    struct maker *maker;
    void *context;
    struct thread *threads;
    struct alarm *alarms; /* a binary heap, with at most one for each thread */
    size_t alarm_count;
    uint64_t idle_cpus;                   /* a bit for each */
    GQueue ready;                         /* empty while any CPU is idle */
    struct thread *successors[CPU_LIMIT]; /* ready, and next on that CPU */
};

struct machine *machine_create(struct maker *maker, void *context)
{
    uint32_t cpu_count = MIN(CPU_LIMIT, maker->thread_count);
    maker_begin(maker, cpu_count);
    struct machine *machine = g_new0(struct machine, 1);
    machine->maker = maker;
    machine->context = context;
    machine->threads = g_new0(struct thread, maker->thread_count);
    machine->alarms = g_new0(struct alarm, maker->thread_count);
    machine->idle_cpus = UINT64_MAX >> (CPU_LIMIT - cpu_count);
    for (uint32_t i = 0; i < maker->thread_count; i++) {
        machine->threads[i].id = i + 1;
        machine->threads[i].cpu = i % cpu_count;
        machine->threads[i].until_sample_ns = 1 + roll(maker, SAMPLE_NS);
    }
    return machine;
}

void machine_destroy(struct machine *machine)
{
    for (uint32_t i = 0; i < machine->maker->thread_count; i++)
        object_deinit(&machine->threads[i].answers);
    g_queue_clear(&machine->ready);
    g_free(machine->alarms);
    g_free(machine->threads);
    g_free(machine);
}

struct thread *machine_thread(struct machine *machine, uint32_t index)
{
    return &machine->threads[index];
}

void thread_plan(struct thread *thread, struct action action)
{
    g_assert(thread->action_count < PLAN_LIMIT);
    thread->plan[thread->action_count++] = action;
}

void object_deinit(struct object *object)
{
    g_queue_clear(&object->waiters);
    g_queue_clear(&object->senders);
}

static void set_alarm(struct machine *machine, struct thread *thread, uint64_t delay_ns)
{
    struct alarm alarm = {machine->maker->now_ns + delay_ns, thread};
    size_t hole = machine->alarm_count++;
    while (hole > 0 && machine->alarms[(hole - 1) / 2].time_ns > alarm.time_ns) {
        machine->alarms[hole] = machine->alarms[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    machine->alarms[hole] = alarm;
}

static struct alarm take_first_alarm(struct machine *machine)
{
    struct alarm *alarms = machine->alarms;
    struct alarm first = alarms[0];
    size_t count = --machine->alarm_count;
    size_t hole = 0;
    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && alarms[child + 1].time_ns < alarms[child].time_ns;
        if (alarms[child].time_ns >= alarms[count].time_ns)
            break;
        alarms[hole] = alarms[child];
        hole = child;
    }
    alarms[hole] = alarms[count];
    return first;
}

/* Writes an event of `thread`, on the CPU that it has or had last. */
static void emit(struct machine *machine, const struct thread *thread, struct event_record event)
{
    event.thread = thread->id;
    event.cpu = thread->cpu;
    maker_emit(machine->maker, event);
}

/* Writes an event of `thread` that the running thread `cause` brings about. */
static void emit_caused(struct machine *machine, const struct thread *thread,
                        const struct thread *cause, struct event_record event)
{
    event.thread = thread->id;
    event.other = cause->id;
    event.cpu = cause->cpu;
    maker_emit(machine->maker, event);
}

/* Reserves an idle CPU, its last one if possible, or else queues it. */
static void make_ready(struct machine *machine, struct thread *thread)
{
    thread->state = THREAD_READY;
    if (!machine->idle_cpus) {
        g_queue_push_tail(&machine->ready, thread);
        return;
    }
    while (!(machine->idle_cpus >> thread->cpu & 1))
        thread->cpu = (thread->cpu + 1) % CPU_LIMIT;
    machine->idle_cpus &= ~(UINT64_C(1) << thread->cpu);
    set_alarm(machine, thread, IDLE_EXIT_NS + roll(machine->maker, IDLE_EXIT_NS));
}

static uint64_t next_stretch_ns(const struct thread *thread)
{
    return MIN(thread->work.duration_ns, thread->until_sample_ns);
}

static void enter_cpu(struct machine *machine, struct thread *thread, uint32_t cpu)
{
    thread->state = THREAD_RUNNING;
    thread->cpu = cpu;
    thread->running_since_ns = machine->maker->now_ns;
    set_alarm(machine, thread, next_stretch_ns(thread));
}

static void leave_cpu(struct machine *machine, struct thread *thread, struct event_record event)
{
    struct thread *next = g_steal_pointer(&machine->successors[thread->cpu]);
    if (!next)
        next = g_queue_pop_head(&machine->ready);
    event.other = next ? next->id : 0;
    emit(machine, thread, event);
    thread->state = THREAD_BLOCKED;
    if (next)
        enter_cpu(machine, next, thread->cpu);
    else
        machine->idle_cpus |= UINT64_C(1) << thread->cpu;
}

static void block(struct machine *machine, struct thread *thread, const struct action *action)
{
    const struct object *object = action->object;
    thread->work = (struct action){ACTION_WORK, action->stack, RESUME_NS};
    leave_cpu(machine, thread,
              (struct event_record){.kind = EVENT_BLOCK,
                                    .stack = action->stack,
                                    .call = object ? object->call : action->call,
                                    .flags = action->flags,
                                    .owner = object && object->holder ? object->holder->id : 0});
}

/* The thread tries the action again when it is woken, as another may have come first. */
static void wait_for_object(struct machine *machine, struct thread *thread,
                            const struct action *action)
{
    thread->next_action--;
    g_queue_push_tail(&action->object->waiters, thread);
    block(machine, thread, action);
}

static void wake_one(struct machine *machine, struct object *object, const struct thread *waker,
                     uint32_t stack)
{
    struct thread *thread = g_queue_pop_head(&object->waiters);
    if (!thread)
        return;
    emit_caused(machine, thread, waker,
                (struct event_record){.kind = EVENT_WAKE, .stack = stack, .flags = EVENT_IN_FUTEX});
    if (machine->successors[waker->cpu] || roll(machine->maker, SAME_CPU_ODDS) != 0) {
        make_ready(machine, thread);
        return;
    }
    thread->state = THREAD_READY;
    machine->successors[waker->cpu] = thread;
}

static void send_item(struct machine *machine, struct object *queue, struct thread *sender,
                      uint32_t stack)
{
    g_queue_push_tail(&queue->senders, sender);
    wake_one(machine, queue, sender, stack);
}

static void declare(struct machine *machine, const struct thread *thread, uint32_t start_state)
{
    ADD(machine->maker, TABLE_THREADS, thread_record, thread->id, PROCESS, PID,
        thread->is_main ? PID : PID + thread->id, thread->name, "demo", start_state);
}

void machine_admit(struct machine *machine, struct thread *thread)
{
    declare(machine, thread, 1 + THREAD_READY);
    make_ready(machine, thread);
}

static void create(struct machine *machine, const struct thread *parent,
                   const struct action *action)
{
    declare(machine, action->child, 0);
    emit_caused(machine, action->child, parent,
                (struct event_record){.kind = EVENT_START, .stack = action->stack});
    make_ready(machine, action->child);
}

static void perform(struct machine *machine, struct thread *thread, const struct action *action)
{
    struct object *object = action->object;
    switch (action->kind) {
    case ACTION_WORK:
    case ACTION_SPIN:
        thread->work = *action;
        break;
    case ACTION_AWAIT:
        block(machine, thread, action);
        set_alarm(machine, thread, action->duration_ns);
        break;
    case ACTION_LOCK:
        if (object->holder)
            wait_for_object(machine, thread, action);
        else
            object->holder = thread;
        break;
    case ACTION_UNLOCK:
        object->holder = NULL;
        wake_one(machine, object, thread, action->stack);
        break;
    case ACTION_TAKE:
        thread->client = g_queue_pop_head(&object->senders);
        if (!thread->client)
            wait_for_object(machine, thread, action);
        break;
    case ACTION_SEND:
        send_item(machine, object, thread, action->stack);
        break;
    case ACTION_ANSWER:
        send_item(machine, &thread->client->answers, thread, action->stack);
        break;
    case ACTION_CREATE:
        create(machine, thread, action);
        break;
    }
}

static void perform_next(struct machine *machine, struct thread *thread)
{
    if (thread->next_action == thread->action_count) {
        thread->next_action = 0;
        thread->action_count = 0;
        thread->make_plan(machine->context, thread);
    }
    if (thread->action_count == 0)
        leave_cpu(machine, thread, (struct event_record){.kind = EVENT_EXIT});
    else
        perform(machine, thread, &thread->plan[thread->next_action++]);
}

static void end_stretch(struct machine *machine, struct thread *thread)
{
    struct action *work = &thread->work;
    uint64_t stretch_ns = next_stretch_ns(thread);
    work->duration_ns -= stretch_ns;
    thread->until_sample_ns -= stretch_ns;
    if (thread->until_sample_ns > 0)
        return;
    thread->until_sample_ns = SAMPLE_NS;
    emit(machine, thread,
         (struct event_record){.kind = EVENT_SAMPLE,
                               .stack = work->stack,
                               .amount = SAMPLE_NS,
                               .address = work->kind == ACTION_SPIN ? work->object->word : 0,
                               .flags = work->flags});
}

static bool must_make_way(const struct machine *machine, const struct thread *thread)
{
    uint64_t ran_ns = machine->maker->now_ns - thread->running_since_ns;
    return machine->successors[thread->cpu] || (machine->ready.length > 0 && ran_ns >= SLICE_NS);
}

static void keep_running(struct machine *machine, struct thread *thread)
{
    end_stretch(machine, thread);
    while (thread->state == THREAD_RUNNING && thread->work.duration_ns == 0)
        perform_next(machine, thread);
    if (thread->state != THREAD_RUNNING)
        return;
    if (must_make_way(machine, thread)) {
        leave_cpu(machine, thread, (struct event_record){.kind = EVENT_PREEMPT});
        make_ready(machine, thread);
    } else {
        set_alarm(machine, thread, next_stretch_ns(thread));
    }
}

bool machine_step(struct machine *machine)
{
    if (machine->alarm_count == 0)
        return false;
    struct alarm alarm = take_first_alarm(machine);
    struct thread *thread = alarm.thread;
    machine->maker->now_ns = alarm.time_ns;
    if (thread->state == THREAD_RUNNING) {
        keep_running(machine, thread);
    } else if (thread->state == THREAD_READY) {
        emit(machine, thread, (struct event_record){.kind = EVENT_RUN, .flags = EVENT_FROM_IDLE});
        enter_cpu(machine, thread, thread->cpu);
    } else {
        emit(machine, thread,
             (struct event_record){.kind = EVENT_WAKE, .flags = EVENT_BY_INTERRUPT});
        make_ready(machine, thread);
    }
    return true;
}
