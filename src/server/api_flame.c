/* The boxes of a flame graph that are wide enough to see. */
#include "base/cleanup.h"
#include "base/error.h"
#include "output/json.h"
#include "query/explore/flame.h"
#include "server/api.h"

enum {
    ID_BASE = 36 /* as short as a URL can have them */
};

struct flame_order {
    struct cached *study;
    const struct request *request;
    unsigned weight;
    bool is_inverted;
};

static bool make_flame(struct cached *entry, void *context, GError **error)
{
    const struct flame_order *order = context;
    entry->basis = cached_hold(order->study);
    entry->destroy = (GDestroyNotify)flame_destroy;
    entry->value =
        flame_create(order->study->value, order->request, order->weight, order->is_inverted, error);
    return entry->value;
}

static bool parse_zoom(const char *text, GArray *ids, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text ?: "", ".", -1);
    for (char **word = words; *word; word++) {
        guint64 id = 0;
        if (!g_ascii_string_to_unsigned(*word, ID_BASE, 0, UINT32_MAX, &id, NULL))
            return error_set_usage(error, "'%s' is not the id of a box", *word);
        g_array_append_vals(ids, &(uint32_t){(uint32_t)id}, 1);
    }
    return true;
}

static json_t *label_value(const struct flame_label *label, bool matches)
{
    const struct function *function = label->frame ? label->frame->function : NULL;
    return json_pack("{so ss sI sb so so}", "text", output_json_text(label->text), "sort",
                     label->sort, "id", (json_int_t)label->id, "matches", matches, "function",
                     api_own_text(function ? code_distinct_label(function) : NULL), "module",
                     output_json_text(function ? function->module->name : NULL));
}

static json_t *cut_value(const struct flame *flame, const struct flame_cut *cut)
{
    json_t *labels = json_array();
    json_t *boxes = json_array();
    struct pair_map numbers = {0};
    for (uint32_t i = 0; i < cut->boxes->len; i++) {
        const struct flame_box *box = &g_array_index(cut->boxes, struct flame_box, i);
        uint32_t label = pair_map_number(&numbers, box->label, 0) - 1;
        if (label == json_array_size(labels))
            json_array_append_new(
                labels, label_value(flame_label(flame, box->label), cut->matches[box->label]));
        json_array_append_new(
            boxes, json_pack("[iiIII]", (int)label, (int)box->depth, (json_int_t)box->offset_ns,
                             (json_int_t)box->total_ns, (json_int_t)box->self_ns));
    }
    pair_map_deinit(&numbers);
    return json_pack("{sI sI sI si so so}", "whole_ns", (json_int_t)flame->whole_ns, "root_ns",
                     (json_int_t)cut->root_ns, "matched_ns", (json_int_t)cut->matched_ns,
                     "root_depth", (int)cut->root_depth, "labels", labels, "boxes", boxes);
}

bool api_flame(struct library *library, const struct ask *ask, struct reply *reply, GError **error)
{
    CLEANUP(request_deinit) struct request request = {0};
    struct flame_order order = {.request = &request, .is_inverted = ask_text(ask, "inverted")};
    g_autoptr(GArray) zoom = g_array_new(false, false, sizeof(uint32_t));
    if (!library_request(library, ask, tree_view.name, &request, error) ||
        !ask_choice(ask, "weight", NAMES("cpu", "wait", "lost"), &order.weight, error) ||
        !parse_zoom(ask_text(ask, "zoom"), zoom, error))
        return false;
    g_autoptr(cached_t) study = order.study = library_study(library, &request, error);
    if (!study)
        return false;
    g_autofree char *key =
        library_key("flame", study, ask, NAMES("by", "filter", "weight", "inverted"));
    g_autoptr(cached_t) flame = cache_get(&library->answers, key, make_flame, &order, error);
    if (!flame)
        return false;
    CLEANUP(flame_cut_deinit) struct flame_cut cut;
    flame_cut_init(&cut, flame->value, zoom, ask_text(ask, "search"));
    return reply_json(reply, cut_value(flame->value, &cut));
}
