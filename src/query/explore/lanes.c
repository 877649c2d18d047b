#include "query/explore/lanes.h"

#include "analysis/idle_threads.h"

static bool find_kept_threads(struct lanes *lanes, const struct study *study,
                              const struct request *request, GError **error)
{
    struct result_table *table = study_answer(study, request, NULL, error);
    if (!table)
        return false;
    for (uint32_t row = 0; row < table->rows->len; row++)
        lanes->keeps_thread[table_row(table, row)->subject.usage->thread->id] = true;
    table_destroy(table);
    return true;
}

static void add_thread(struct lanes *lanes, struct lane *lane, uint32_t id)
{
    lane_add_track(lane, &lanes->timeline->threads[id]);
    lane->cpu_ns += lanes->threads[id].cpu_ns;
    if (lane->sort != LANE_CRITICAL)
        lane->capacity = CLAMP(lane->tracks->len, 1, MAX(lanes->timeline->profile->cpus, 1));
}

static void make_thread_lanes(struct lanes *lanes, const struct account *account)
{
    const struct profile *profile = account->profile;
    for (uint32_t id = 1; id < profile->threads->len; id++) {
        struct thread *thread = profile_thread(profile, id);
        struct subject subject = {.usage = &(struct usage){thread}};
        lane_init(&lanes->threads[id], LANE_THREAD, id, key_label(KEY_THREAD, &subject),
                  profile->to_ns);
        lane_add_track(&lanes->threads[id], &lanes->timeline->threads[id]);
        lanes->threads[id].cpu_ns = account->workers.members[id].cpu_ns;
        struct lane *pool = &lanes->pools[thread->pool->id];
        if (!pool->tracks)
            lane_init(pool, LANE_POOL, thread->pool->id, key_label(KEY_POOL, &subject),
                      profile->to_ns);
        if (!lanes->keeps_thread[id])
            continue;
        lanes->idle_count += lanes->idle_ns[id] > 0;
        add_thread(lanes, pool, id);
        add_thread(lanes, &lanes->all, id);
        add_thread(lanes, &lanes->critical, id);
    }
    lanes->all.capacity = MAX(profile->cpus, 1);
}

static void make_cpu_lanes(struct lanes *lanes)
{
    const struct timeline *timeline = lanes->timeline;
    bool keeps_all = lanes->all.tracks->len == timeline->profile->threads->len - 1;
    for (uint32_t cpu = 0; cpu < timeline->cpu_limit; cpu++) {
        struct lane *lane = &lanes->cpus[cpu];
        lane_init(lane, LANE_CPU, cpu, g_strdup_printf("CPU %u", cpu), timeline->profile->to_ns);
        lane->keeps_thread = lanes->keeps_thread;
        if (timeline->cpus[cpu].count == 0)
            continue;
        lane_add_track(lane, &timeline->cpus[cpu]);
        lane_add_track(&lanes->all_cpus, &timeline->cpus[cpu]);
        lane->cpu_ns =
            keeps_all ? g_array_index(timeline->profile->busy_ns, uint64_t, cpu) : UNKNOWN_NS;
    }
    lanes->all_cpus.keeps_thread = lanes->keeps_thread;
    lanes->all_cpus.capacity = MAX(lanes->all_cpus.tracks->len, 1);
    lanes->all_cpus.cpu_ns = lanes->all.cpu_ns;
}

struct lanes *lanes_create(const struct study *study, const struct timeline *timeline,
                           const struct request *request, GError **error)
{
    const struct profile *profile = timeline->profile;
    struct lanes *lanes = g_new(struct lanes, 1);
    *lanes = (struct lanes){
        .timeline = timeline,
        .cpus = g_new0(struct lane, timeline->cpu_limit + 1),
        .pools = g_new0(struct lane, profile->pools->len + 1),
        .threads = g_new0(struct lane, profile->threads->len),
        .keeps_thread = g_new0(bool, profile->threads->len),
        .idle_ns = idle_threads_find(&study->account),
    };
    lane_init(&lanes->all, LANE_ALL, 0, g_strdup("Utilisation"), profile->to_ns);
    lane_init(&lanes->critical, LANE_CRITICAL, 0, g_strdup("Critical path"), profile->to_ns);
    lane_init(&lanes->all_cpus, LANE_CPUS, 0, g_strdup("CPUs"), profile->to_ns);
    if (!find_kept_threads(lanes, study, request, error)) {
        lanes_destroy(lanes);
        return NULL;
    }
    make_thread_lanes(lanes, &study->account);
    make_cpu_lanes(lanes);
    return lanes;
}

static void destroy_array(struct lane *lanes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        lane_deinit(&lanes[i]);
    g_free(lanes);
}

void lanes_destroy(struct lanes *lanes)
{
    const struct profile *profile = lanes->timeline->profile;
    lane_deinit(&lanes->all);
    lane_deinit(&lanes->critical);
    lane_deinit(&lanes->all_cpus);
    destroy_array(lanes->cpus, lanes->timeline->cpu_limit);
    destroy_array(lanes->pools, profile->pools->len + 1);
    destroy_array(lanes->threads, profile->threads->len);
    for (enum lane_order order = 0; order < LANE_ORDER_LIMIT; order++)
        g_clear_pointer(&lanes->orders[order], g_array_unref);
    g_free(lanes->keeps_thread);
    g_free(lanes->idle_ns);
    g_free(lanes);
}

char *lane_name(const struct lane *lane)
{
    static const char *const names[] = {
        [LANE_ALL] = "all", [LANE_CRITICAL] = "critical", [LANE_CPUS] = "cpus", [LANE_CPU] = "c",
        [LANE_POOL] = "p",  [LANE_THREAD] = "t"};
    if (lane->sort < LANE_CPU)
        return g_strdup(names[lane->sort]);
    return g_strdup_printf("%s%u", names[lane->sort], lane->number);
}

static struct lane *find_numbered(struct lane *lanes, uint32_t count, const char *digits)
{
    guint64 number = 0;
    bool is_number = g_ascii_string_to_unsigned(digits, 10, 0, UINT32_MAX, &number, NULL);
    return is_number && number < count && lanes[number].tracks ? &lanes[number] : NULL;
}

struct lane *lanes_find(struct lanes *lanes, const char *name)
{
    const struct profile *profile = lanes->timeline->profile;
    struct lane *singles[] = {&lanes->all, &lanes->critical, &lanes->all_cpus};
    for (size_t i = 0; i < G_N_ELEMENTS(singles); i++) {
        g_autofree char *own_name = lane_name(singles[i]);
        if (strcmp(name, own_name) == 0)
            return singles[i];
    }
    return *name == 'c'   ? find_numbered(lanes->cpus, lanes->timeline->cpu_limit, name + 1)
           : *name == 'p' ? find_numbered(lanes->pools, profile->pools->len + 1, name + 1)
           : *name == 't' ? find_numbered(lanes->threads, profile->threads->len, name + 1)
                          : NULL;
}
