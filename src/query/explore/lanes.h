/* The lanes of the timeline under one filter, which keeps the threads that the threads view keeps.
 * They are for one thread at a time. */
#pragma once

#include "query/explore/lane.h"
#include "query/query.h"

enum lane_order {
    LANES_BY_CPU_TIME,
    LANES_BY_START,
    LANES_BY_NAME,
    LANE_ORDER_LIMIT,
};

struct lanes {
    const struct timeline *timeline;
    struct lane all;
    struct lane critical;
    struct lane all_cpus;
    struct lane *cpus;    /* by number */
    struct lane *pools;   /* by id */
    struct lane *threads; /* by id */
    bool *keeps_thread;
    uint64_t *idle_ns;                /* as from idle_threads_find */
    uint32_t idle_count;              /* of the threads that are kept */
    GArray *orders[LANE_ORDER_LIMIT]; /* ids of threads, each made when first needed */
};

/* `request` is for the threads view. The study is of the timeline's profile. */
struct lanes *lanes_create(const struct study *study, const struct timeline *timeline,
                           const struct request *request, GError **error);
void lanes_destroy(struct lanes *lanes);

/* "t7", "p2", "c0", "cpus", "all" or "critical". Free it with g_free. */
char *lane_name(const struct lane *lane);
/* NULL if there is none of that name. */
struct lane *lanes_find(struct lanes *lanes, const char *name);

struct lane_layout {
    enum lane_order order;
    bool hides_idle;
    bool is_flat;               /* threads are not put under their pools */
    const char *const *toggled; /* names of groups that are not open or shut as at first */
    uint32_t revealed_thread;   /* is listed whatever else would hide it; may be 0 */
};

struct lane_row {
    struct lane *lane;
    bool is_member; /* of the group above it */
    bool is_group;
    bool is_open;
};

struct lane_list {
    GArray *rows;
    uint32_t *thread_rows; /* by id: its own, or else its pool's; NO_ROW if it has neither */
};

/* The lanes that scroll: all but `all` and `critical`. */
void lane_list_init(struct lane_list *list, struct lanes *lanes, const struct lane_layout *layout);
void lane_list_deinit(struct lane_list *list);
