/* A flame graph. Its paths are kept sorted, so a box is a run of them, and any part of the graph
 * costs about as much as it has boxes that are wide enough to see. */
#pragma once

#include "query/query.h"

enum flame_weight {
    FLAME_CPU,
    FLAME_WAIT,
    FLAME_LOST,
};

struct flame_label {
    char *text;
    const char *sort;          /* "user", "system", "kernel", "cause", "object" or a key's name */
    const struct frame *frame; /* for code */
    uint32_t id;               /* the same in every graph of the recording */
};

struct flame_box {
    uint32_t label;
    uint32_t depth;
    uint64_t offset_ns;
    uint64_t total_ns;
    uint64_t self_ns;
};

struct flame {
    GArray *labels;
    GArray *steps; /* indexes of labels */
    GArray *paths; /* runs of steps, sorted, each with the time of those before it */
    uint64_t whole_ns;
};

/* The keys of `request` are those of a tree. Fails if that weight was not measured. */
struct flame *flame_create(const struct study *study, const struct request *request,
                           enum flame_weight weight, bool is_inverted, GError **error);
void flame_destroy(struct flame *flame);

struct flame_cut {
    GArray *boxes;       /* parents first; begins with those that lead to the root */
    uint32_t root_depth; /* how many of those there are */
    uint64_t root_ns;
    uint64_t matched_ns; /* of that, in paths that have the text; boxes too narrow to see count */
    bool *matches;       /* by label */
};

/* The graph above the box that the ids of `zoom` lead to, or as far as they lead. */
void flame_cut_init(struct flame_cut *cut, const struct flame *flame, const GArray *zoom,
                    const char *search);
void flame_cut_deinit(struct flame_cut *cut);

struct flame_path {
    uint32_t first_step;
    uint32_t length;
    uint64_t time_ns;
    uint64_t before_ns;
};

static inline const struct flame_label *flame_label(const struct flame *flame, uint32_t index)
{
    return &g_array_index(flame->labels, struct flame_label, index);
}

static inline uint32_t flame_step(const struct flame *flame, const struct flame_path *path,
                                  uint32_t depth)
{
    return g_array_index(flame->steps, uint32_t, path->first_step + depth);
}
