/* Cuts from a flame graph the boxes that can be seen at one zoom. */
#include "query/explore/flame.h"

enum {
    /* A box with less than one of this many parts of the width is narrower than a pixel. */
    WIDTH_PARTS = 2000,
    /* Only recursion that is thousands deep makes more. The rest is a zoom away. */
    BOX_LIMIT = 40000,
};

/* A box, and the paths that go through it. */
struct branch {
    struct flame_box box;
    uint32_t first;
    uint32_t end;
};

static const struct flame_path *path_at(const struct flame *flame, uint32_t index)
{
    return &g_array_index(flame->paths, struct flame_path, index);
}

static uint64_t time_before(const struct flame *flame, uint32_t index)
{
    return index < flame->paths->len ? path_at(flame, index)->before_ns : flame->whole_ns;
}

/* The branch at `depth` that begins with the path `first`, among paths that agree until then. */
static struct branch find_branch(const struct flame *flame, uint32_t first, uint32_t limit,
                                 uint32_t depth)
{
    uint32_t label = flame_step(flame, path_at(flame, first), depth);
    uint32_t end = first + 1;
    for (uint32_t high = limit; end < high;) {
        uint32_t middle = end + (high - end) / 2;
        if (flame_step(flame, path_at(flame, middle), depth) == label)
            end = middle + 1;
        else
            high = middle;
    }
    uint32_t past_self = first;
    while (past_self < end && path_at(flame, past_self)->length == depth + 1)
        past_self++;
    uint64_t before_ns = time_before(flame, first);
    return (struct branch){{label, depth, 0, time_before(flame, end) - before_ns,
                            time_before(flame, past_self) - before_ns},
                           past_self,
                           end};
}

static int compare_branches(const void *first_pointer, const void *second_pointer)
{
    uint64_t first_ns = ((const struct branch *)first_pointer)->box.total_ns;
    uint64_t second_ns = ((const struct branch *)second_pointer)->box.total_ns;
    return (first_ns < second_ns) - (first_ns > second_ns);
}

/* Appends the children of `parent` that have `least_ns`, the widest first. */
static void add_children(const struct flame *flame, struct branch parent, uint32_t depth,
                         uint64_t least_ns, GArray *branches)
{
    uint32_t first_child = branches->len;
    for (uint32_t first = parent.first; first < parent.end;) {
        struct branch child = find_branch(flame, first, parent.end, depth);
        if (child.box.total_ns >= least_ns)
            g_array_append_val(branches, child);
        first = child.end;
    }
    if (first_child == branches->len)
        return;
    struct branch *children = &g_array_index(branches, struct branch, first_child);
    qsort(children, branches->len - first_child, sizeof *children, compare_branches);
    uint64_t offset_ns = parent.box.offset_ns;
    for (uint32_t i = 0; i < branches->len - first_child; i++) {
        children[i].box.offset_ns = offset_ns;
        offset_ns += children[i].box.total_ns;
    }
}

static struct branch follow_zoom(struct flame_cut *cut, const struct flame *flame,
                                 const GArray *zoom)
{
    struct branch root = {{.total_ns = flame->whole_ns}, 0, flame->paths->len};
    for (uint32_t first = 0; cut->root_depth < zoom->len && first < root.end;) {
        struct branch child = find_branch(flame, first, root.end, cut->root_depth);
        first = child.end;
        if (flame_label(flame, child.box.label)->id !=
            g_array_index(zoom, uint32_t, cut->root_depth))
            continue;
        g_array_append_val(cut->boxes, child.box);
        cut->root_depth++;
        root = child;
        first = root.first;
    }
    return root;
}

static void find_matches(struct flame_cut *cut, const struct flame *flame, struct branch root,
                         const char *search)
{
    for (uint32_t i = 0; i < flame->labels->len; i++)
        cut->matches[i] = strcasestr(flame_label(flame, i)->text, search);
    for (uint32_t i = 0; i < cut->root_depth; i++) {
        if (cut->matches[g_array_index(cut->boxes, struct flame_box, i).label])
            cut->matched_ns = cut->root_ns;
    }
    for (uint32_t i = root.first; i < root.end && cut->matched_ns < cut->root_ns; i++) {
        const struct flame_path *path = path_at(flame, i);
        uint32_t depth = cut->root_depth;
        while (depth < path->length && !cut->matches[flame_step(flame, path, depth)])
            depth++;
        cut->matched_ns += depth < path->length ? path->time_ns : 0;
    }
}

void flame_cut_init(struct flame_cut *cut, const struct flame *flame, const GArray *zoom,
                    const char *search)
{
    *cut = (struct flame_cut){g_array_new(false, false, sizeof(struct flame_box)),
                              .matches = g_new0(bool, flame->labels->len + 1)};
    struct branch root = follow_zoom(cut, flame, zoom);
    cut->root_ns = root.box.total_ns;
    if (search && *search)
        find_matches(cut, flame, root, search);

    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(struct branch));
    add_children(flame, root, cut->root_depth, cut->root_ns / WIDTH_PARTS, branches);
    for (uint32_t i = 0; i < MIN(branches->len, BOX_LIMIT); i++) {
        struct branch branch = g_array_index(branches, struct branch, i);
        g_array_append_val(cut->boxes, branch.box);
        add_children(flame, branch, branch.box.depth + 1, cut->root_ns / WIDTH_PARTS, branches);
    }
}

void flame_cut_deinit(struct flame_cut *cut)
{
    g_clear_pointer(&cut->boxes, g_array_unref);
    g_clear_pointer(&cut->matches, g_free);
}
