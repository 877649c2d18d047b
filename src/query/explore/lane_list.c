/* Puts the lanes in order: the CPUs, then each pool with its threads. */
#include "query/explore/lanes.h"

enum {
    /* A larger group begins folded, so that one screen shows the whole program. */
    OPEN_POOL_SIZE = 8,
    OPEN_MAIN_POOL_SIZE = 24, /* for the pool that has most of the CPU time */
    OPEN_CPU_COUNT = 4,
};

struct lister {
    struct lane_list *list;
    struct lanes *lanes;
    const struct profile *profile;
    const struct lane_layout *layout;
};

static int compare_cpu_times(const struct lane *first, const struct lane *second)
{
    return (first->cpu_ns < second->cpu_ns) - (first->cpu_ns > second->cpu_ns);
}

static int compare_threads(const void *first_id, const void *second_id, void *context)
{
    const struct lister *lister = context;
    const struct lane *first = &lister->lanes->threads[*(const uint32_t *)first_id];
    const struct lane *second = &lister->lanes->threads[*(const uint32_t *)second_id];
    if (lister->layout->order == LANES_BY_NAME)
        return strverscmp(first->label, second->label);
    /* Threads have their ids in the order of their starts. */
    return lister->layout->order == LANES_BY_CPU_TIME ? compare_cpu_times(first, second) : 0;
}

static const GArray *thread_order(struct lister *lister)
{
    GArray **order = &lister->lanes->orders[lister->layout->order];
    if (*order)
        return *order;
    *order = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = 1; id < lister->profile->threads->len; id++)
        g_array_append_val(*order, id);
    g_array_sort_with_data(*order, compare_threads, lister);
    return *order;
}

static bool is_shown(const struct lister *lister, uint32_t id)
{
    return id == lister->layout->revealed_thread ||
           (lister->lanes->keeps_thread[id] &&
            !(lister->layout->hides_idle && lister->lanes->idle_ns[id]));
}

static void add_row(const struct lister *lister, struct lane_row row)
{
    if (row.lane->sort == LANE_THREAD)
        lister->list->thread_rows[row.lane->number] = lister->list->rows->len;
    g_array_append_val(lister->list->rows, row);
}

/* Returns whether it is open. */
static bool add_group(const struct lister *lister, struct lane *lane, bool begins_open)
{
    g_autofree char *name = lane_name(lane);
    bool is_open = begins_open != g_strv_contains(lister->layout->toggled, name);
    add_row(lister, (struct lane_row){lane, .is_group = true, .is_open = is_open});
    return is_open;
}

static void add_cpus(const struct lister *lister)
{
    struct lanes *lanes = lister->lanes;
    if (!add_group(lister, &lanes->all_cpus, lanes->all_cpus.tracks->len <= OPEN_CPU_COUNT))
        return;
    for (uint32_t cpu = 0; cpu < lanes->timeline->cpu_limit; cpu++) {
        if (lanes->cpus[cpu].tracks->len)
            add_row(lister, (struct lane_row){&lanes->cpus[cpu], .is_member = true});
    }
}

/* The threads of a pool that are shown, in order. */
struct members {
    struct lane *pool;
    GArray *ids;
};

static void add_pool(const struct lister *lister, const struct members *members)
{
    bool is_group = members->pool->tracks->len > 1;
    uint32_t pool_row = lister->list->rows->len;
    bool is_main = members->pool->cpu_ns > lister->lanes->all.cpu_ns / 2;
    bool begins_open = members->ids->len <= (is_main ? OPEN_MAIN_POOL_SIZE : OPEN_POOL_SIZE);
    bool is_open = !is_group || add_group(lister, members->pool, begins_open);
    for (uint32_t i = 0; i < members->ids->len; i++) {
        uint32_t id = g_array_index(members->ids, uint32_t, i);
        if (is_open || id == lister->layout->revealed_thread)
            add_row(lister, (struct lane_row){&lister->lanes->threads[id], .is_member = is_group});
        else
            lister->list->thread_rows[id] = pool_row;
    }
}

static int compare_pools(const void *first, const void *second)
{
    return compare_cpu_times(((const struct members *)first)->pool,
                             ((const struct members *)second)->pool);
}

static void add_threads(struct lister *lister)
{
    const GArray *order = thread_order(lister);
    g_autoptr(GArray) pools = g_array_new(false, false, sizeof(struct members));
    g_autofree GArray **ids = g_new0(GArray *, lister->profile->pools->len + 1);
    for (uint32_t i = 0; i < order->len; i++) {
        uint32_t id = g_array_index(order, uint32_t, i);
        uint32_t pool = profile_thread(lister->profile, id)->pool->id;
        if (!is_shown(lister, id))
            continue;
        if (lister->layout->is_flat) {
            add_row(lister, (struct lane_row){&lister->lanes->threads[id]});
            continue;
        }
        if (!ids[pool]) {
            ids[pool] = g_array_new(false, false, sizeof(uint32_t));
            g_array_append_vals(pools, (&(struct members){&lister->lanes->pools[pool], ids[pool]}),
                                1);
        }
        g_array_append_val(ids[pool], id);
    }
    if (lister->layout->order == LANES_BY_CPU_TIME)
        g_array_sort(pools, compare_pools);
    for (uint32_t i = 0; i < pools->len; i++) {
        add_pool(lister, &g_array_index(pools, struct members, i));
        g_array_unref(g_array_index(pools, struct members, i).ids);
    }
}

void lane_list_init(struct lane_list *list, struct lanes *lanes, const struct lane_layout *layout)
{
    struct lister lister = {list, lanes, lanes->timeline->profile, layout};
    *list = (struct lane_list){g_array_new(false, false, sizeof(struct lane_row)),
                               g_new(uint32_t, lister.profile->threads->len)};
    for (uint32_t id = 0; id < lister.profile->threads->len; id++)
        list->thread_rows[id] = NO_ROW;
    add_cpus(&lister);
    add_threads(&lister);
}

void lane_list_deinit(struct lane_list *list)
{
    g_clear_pointer(&list->rows, g_array_unref);
    g_clear_pointer(&list->thread_rows, g_free);
}
