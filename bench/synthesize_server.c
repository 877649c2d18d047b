/* The shape server. The main thread loads alone and then starts the pools. Acceptors hand
 * connections to workers, which share a cache, ask storage threads for what it lacks, and leave
 * their logs to compressors. A session keeper nearly always sleeps.
 *
 * Arrivals and the time under the cache's lock scale with the number of workers that can run at
 * once, so the phases look alike at every size. */
#include <linux/futex.h>
#include <sys/stat.h>

#include "base/units.h"
#include "synthesize_code.h"
#include "synthesize_machine.h"
#include "synthesize_shapes.h"

/* Means. All are made up. */
enum {
    LOAD_STEP_NS = 500 * NS_PER_US,
    CREATE_NS = 20 * NS_PER_US,
    SUPERVISE_NS = 200 * NS_PER_US,
    MAIN_SLEEP_NS = 100 * NS_PER_MS,
    HANDSHAKE_NS = 20 * NS_PER_US,
    RECEIVE_NS = 100 * NS_PER_US,
    PARSE_NS = 200 * NS_PER_US,
    QUERY_NS = 700 * NS_PER_US,
    RENDER_NS = 300 * NS_PER_US,
    REQUEST_NS = PARSE_NS + QUERY_NS + RENDER_NS,
    SPIN_NS = 25 * NS_PER_US,
    READ_FILE_NS = 300 * NS_PER_US,
    SEARCH_NS = 100 * NS_PER_US,
    COMPRESS_NS = 4 * NS_PER_MS,
    APPEND_NS = 50 * NS_PER_US,
    KEEPER_SLEEP_NS = NS_PER_S,
    EXPIRE_NS = 50 * NS_PER_US,
};

enum {
    PERCENT = 100,
    LOG_ODDS = 40,      /* one in so many requests fills a block of the log */
    BACKLOG_LIMIT = 64, /* connections or blocks beyond this are dropped */
    /* Each busy worker has about ten events in a millisecond, so this is a tenth of the run. */
    LOAD_NS_PER_EVENT = 12 * NS_PER_US,
    MUTEX_CONTENDED = 2, /* what glibc's waiters expect in the word */
    FIRST_DESCRIPTOR = 3,
};

static const struct phase {
    uint32_t end_percent;  /* of the events */
    uint32_t load_percent; /* of what the workers can serve */
    uint32_t miss_percent; /* of requests, which go to storage */
    uint32_t lock_percent; /* of the time that the cache's lock would be held under a full load */
    enum site under_lock;
} phases[] = {
    {8, 40, 50, 15, SITE_LOOK_UP},  /* a cold cache */
    {35, 75, 8, 15, SITE_LOOK_UP},  /* steady */
    {60, 80, 8, 350, SITE_EVICT},   /* contended */
    {80, 120, 8, 15, SITE_LOOK_UP}, /* overloaded */
    {83, 25, 8, 15, SITE_LOOK_UP},  /* a lull */
    {PERCENT, 75, 8, 15, SITE_LOOK_UP},
};

enum pool_id {
    POOL_ACCEPTORS,
    POOL_WORKERS,
    POOL_STORAGE,
    POOL_COMPRESSORS,
    POOL_KEEPERS,
    POOL_COUNT,
};

enum object_id {
    CACHE_LOCK,
    LOG_LOCK,
    STATS_LOCK,
    CONNECTIONS,
    READS,
    BLOCKS,
    OBJECT_COUNT,
};

static const struct object_name {
    const char *name;
    bool is_lock;
} object_names[OBJECT_COUNT] = {
    [CACHE_LOCK] = {"cache.lock", true}, [LOG_LOCK] = {"log.lock", true},
    [STATS_LOCK] = {"stats.lock", true}, [CONNECTIONS] = {"connections.not_empty"},
    [READS] = {"store.reads.not_empty"}, [BLOCKS] = {"log.blocks.not_empty"},
};

enum call_id {
    CALL_SLEEP,
    CALL_ACCEPT,
    CALL_RECEIVE,
    CALL_READ_FILE,
    CALL_COUNT,
};

static const struct call_record call_records[CALL_COUNT] = {
    [CALL_SLEEP] = {.name = "clock_nanosleep"},
    [CALL_ACCEPT] = {.name = "accept4",
                     .file_type = S_IFSOCK,
                     .file_name = "0.0.0.0:8080",
                     .serves_requests = 1},
    [CALL_RECEIVE] = {.name = "recvfrom",
                      .file_type = S_IFSOCK,
                      .file_name = "192.0.2.7:40112",
                      .serves_requests = 1},
    [CALL_READ_FILE] = {.name = "pread64",
                        .file_type = S_IFREG,
                        .file_name = "/var/lib/demo/pages.db"},
};

struct server {
    struct maker *maker;
    struct machine *machine;
    struct site_stacks *sites;
    struct object objects[OBJECT_COUNT];
    uint32_t calls[CALL_COUNT];
    uint32_t pool_sizes[POOL_COUNT];
    uint32_t width; /* workers that can run at once */
    uint32_t started_count;
    uint32_t word_count;
};

static const struct phase *present_phase(const struct server *server)
{
    uint64_t percent = server->maker->event_count * PERCENT / server->maker->wanted_events;
    const struct phase *phase = phases;
    while (phase->end_percent <= MIN(percent, PERCENT - 1))
        phase++;
    return phase;
}

/* Gives the action one of the site's stacks, and a duration that has the one given as its mean. */
static void plan(struct server *server, struct thread *thread, enum site site, struct action action)
{
    const struct site_stacks *stacks = &server->sites[site];
    action.stack = stacks->ids[roll_skewed(server->maker, stacks->count)];
    if (action.duration_ns)
        action.duration_ns = action.duration_ns / 2 + roll(server->maker, action.duration_ns);
    thread_plan(thread, action);
}

static void plan_work(struct server *server, struct thread *thread, enum site site,
                      uint64_t mean_ns)
{
    plan(server, thread, site, (struct action){ACTION_WORK, .duration_ns = mean_ns});
}

static void plan_wait(struct server *server, struct thread *thread, enum site site,
                      enum call_id call, uint64_t mean_ns)
{
    plan(server, thread, site,
         (struct action){ACTION_AWAIT, .duration_ns = mean_ns, .call = server->calls[call],
                         .flags = call == CALL_READ_FILE ? EVENT_UNINTERRUPTIBLE : 0});
}

static void plan_use(struct server *server, struct thread *thread, enum site site,
                     enum action_kind kind, enum object_id object)
{
    plan(server, thread, site, (struct action){kind, .object = &server->objects[object]});
}

static void plan_offer(struct server *server, struct thread *thread, enum site site,
                       enum object_id queue)
{
    if (server->objects[queue].senders.length < BACKLOG_LIMIT)
        plan_use(server, thread, site, ACTION_SEND, queue);
}

static void plan_acceptor(void *context, struct thread *thread)
{
    struct server *server = context;
    uint64_t gap_ns = REQUEST_NS * PERCENT / present_phase(server)->load_percent / server->width;
    uint64_t own_gap_ns = gap_ns * server->pool_sizes[POOL_ACCEPTORS];
    uint64_t handshake_ns = MIN(HANDSHAKE_NS, own_gap_ns / 2);
    plan_wait(server, thread, SITE_ACCEPT, CALL_ACCEPT, own_gap_ns - handshake_ns);
    plan_work(server, thread, SITE_HANDSHAKE, handshake_ns);
    plan_offer(server, thread, SITE_SEND_CONNECTION, CONNECTIONS);
}

static void plan_look_up(struct server *server, struct thread *thread)
{
    const struct phase *phase = present_phase(server);
    plan_use(server, thread, SITE_LOCK_CACHE, ACTION_LOCK, CACHE_LOCK);
    plan_work(server, thread, phase->under_lock,
              REQUEST_NS / PERCENT * phase->lock_percent / server->width);
    plan_use(server, thread, SITE_UNLOCK_CACHE, ACTION_UNLOCK, CACHE_LOCK);
    if (roll(server->maker, PERCENT) >= phase->miss_percent)
        return;
    plan_use(server, thread, SITE_SEND_READ, ACTION_SEND, READS);
    plan(server, thread, SITE_TAKE_ANSWER,
         (struct action){ACTION_TAKE, .object = &thread->answers});
}

static void plan_worker(void *context, struct thread *thread)
{
    struct server *server = context;
    plan_use(server, thread, SITE_TAKE_CONNECTION, ACTION_TAKE, CONNECTIONS);
    plan_wait(server, thread, SITE_RECEIVE, CALL_RECEIVE, RECEIVE_NS);
    plan_work(server, thread, SITE_PARSE, PARSE_NS);
    plan_look_up(server, thread);
    plan_work(server, thread, SITE_QUERY, QUERY_NS);
    plan_work(server, thread, SITE_RENDER, RENDER_NS);
    plan(server, thread, SITE_SPIN,
         (struct action){ACTION_SPIN, .duration_ns = SPIN_NS,
                         .object = &server->objects[STATS_LOCK],
                         .flags = EVENT_POLLING | EVENT_LOCKING});
    if (roll(server->maker, LOG_ODDS) == 0)
        plan_offer(server, thread, SITE_SEND_BLOCK, BLOCKS);
}

static void plan_storage(void *context, struct thread *thread)
{
    struct server *server = context;
    plan_use(server, thread, SITE_TAKE_READ, ACTION_TAKE, READS);
    plan_wait(server, thread, SITE_READ_FILE, CALL_READ_FILE, READ_FILE_NS);
    plan_work(server, thread, SITE_SEARCH, SEARCH_NS);
    plan(server, thread, SITE_ANSWER, (struct action){ACTION_ANSWER});
}

static void plan_compressor(void *context, struct thread *thread)
{
    struct server *server = context;
    plan_use(server, thread, SITE_TAKE_BLOCK, ACTION_TAKE, BLOCKS);
    plan_work(server, thread, SITE_COMPRESS, COMPRESS_NS);
    plan_use(server, thread, SITE_LOCK_LOG, ACTION_LOCK, LOG_LOCK);
    plan_work(server, thread, SITE_APPEND, APPEND_NS);
    plan_use(server, thread, SITE_UNLOCK_LOG, ACTION_UNLOCK, LOG_LOCK);
}

static void plan_keeper(void *context, struct thread *thread)
{
    plan_wait(context, thread, SITE_KEEPER_SLEEP, CALL_SLEEP, KEEPER_SLEEP_NS);
    plan_work(context, thread, SITE_EXPIRE, EXPIRE_NS);
}

static void plan_main(void *context, struct thread *thread)
{
    struct server *server = context;
    const struct maker *maker = server->maker;
    if (maker->now_ns < maker->wanted_events * LOAD_NS_PER_EVENT / server->width) {
        plan_work(server, thread, SITE_LOAD, LOAD_STEP_NS);
    } else if (server->started_count < maker->thread_count) {
        struct thread *child = machine_thread(server->machine, server->started_count++);
        plan_work(server, thread, SITE_CREATE, CREATE_NS);
        plan(server, thread, SITE_CREATE, (struct action){ACTION_CREATE, .child = child});
    } else {
        plan_wait(server, thread, SITE_MAIN_SLEEP, CALL_SLEEP, MAIN_SLEEP_NS);
        plan_work(server, thread, SITE_SUPERVISE, SUPERVISE_NS);
    }
}

static const struct pool {
    const char *name;
    void (*make_plan)(void *context, struct thread *thread);
    uint32_t percent; /* of the threads that are left when each pool has one */
} pools[POOL_COUNT] = {
    [POOL_ACCEPTORS] = {"accept", plan_acceptor, 1},
    [POOL_WORKERS] = {"request", plan_worker, 30},
    [POOL_STORAGE] = {"storage", plan_storage, 6},
    [POOL_COMPRESSORS] = {"compress", plan_compressor, 3},
    [POOL_KEEPERS] = {"session", plan_keeper, 60},
};

static void add_object(struct server *server, struct object *object, struct object_name name)
{
    struct maker *maker = server->maker;
    object->word = maker_word(++server->word_count);
    object->call =
        name.is_lock
            ? maker_add_futex_call(maker, FUTEX_WAIT_PRIVATE, object->word, MUTEX_CONTENDED)
            : maker_add_futex_call(maker, FUTEX_WAIT_BITSET_PRIVATE, object->word, 0);
    ADD(maker, TABLE_DATA_NAMES, data_name_record, 0, PROCESS, object->word, MODULE_PROGRAM,
        NAME_GLOBAL, name.name, name.is_lock ? "pthread_mutex_t" : "pthread_cond_t");
}

static void add_calls(struct server *server)
{
    for (uint32_t id = 0; id < CALL_COUNT; id++) {
        struct call_record call = call_records[id];
        if (call.file_type) {
            call.argument_count = 1;
            call.arguments[0] = FIRST_DESCRIPTOR + id;
            call.file_number = id;
        }
        server->calls[id] = maker_add_call(server->maker, call);
    }
}

/* The workers get the threads that rounding leaves over. */
static void size_pools(struct server *server)
{
    uint32_t spare = server->maker->thread_count - SERVER_LEAST_THREADS;
    uint32_t left = spare;
    for (size_t pool = 0; pool < POOL_COUNT; pool++) {
        uint32_t share = (uint64_t)spare * pools[pool].percent / PERCENT;
        server->pool_sizes[pool] = 1 + share;
        left -= share;
    }
    server->pool_sizes[POOL_WORKERS] += left;
    server->width = MIN(server->pool_sizes[POOL_WORKERS], CPU_LIMIT);
}

static void add_member(struct server *server, struct thread *thread, enum pool_id pool,
                       uint32_t number)
{
    g_snprintf(thread->name, sizeof thread->name, "%s-%u", pools[pool].name, number);
    thread->make_plan = pools[pool].make_plan;
    if (pool != POOL_WORKERS)
        return;
    g_autofree char *name = g_strdup_printf("workers[%u].answered", number);
    add_object(server, &thread->answers, (struct object_name){name});
}

static void add_threads(struct server *server)
{
    struct thread *first = machine_thread(server->machine, server->started_count++);
    g_strlcpy(first->name, "demo", sizeof first->name);
    first->is_main = true;
    first->make_plan = plan_main;
    machine_admit(server->machine, first);
    uint32_t index = server->started_count;
    for (enum pool_id pool = 0; pool < POOL_COUNT; pool++) {
        for (uint32_t number = 0; number < server->pool_sizes[pool]; number++)
            add_member(server, machine_thread(server->machine, index++), pool, number);
    }
}

void make_server(struct maker *maker)
{
    struct server server = {maker};
    server.machine = machine_create(maker, &server);
    server.sites = code_add(maker);
    add_calls(&server);
    size_pools(&server);
    add_threads(&server);
    for (size_t id = 0; id < OBJECT_COUNT; id++)
        add_object(&server, &server.objects[id], object_names[id]);

    while (!maker_is_done(maker))
        machine_step(server.machine);

    for (size_t id = 0; id < OBJECT_COUNT; id++)
        object_deinit(&server.objects[id]);
    g_free(server.sites);
    machine_destroy(server.machine);
}
