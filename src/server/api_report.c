/* What the recording is, and whole reports. */
#include "analysis/timeline.h"
#include "base/cleanup.h"
#include "output/json.h"
#include "output/output.h"
#include "query/estimates.h"
#include "server/api.h"

static json_t *key_list(unsigned domains)
{
    json_t *array = json_array();
    for (enum key key = 0; key < KEY_LIMIT; key++) {
        if (key_infos[key].domain & domains)
            json_array_append_new(array, json_string(key_infos[key].name));
    }
    return array;
}

static bool can_group(const struct view *view, struct key_set keys)
{
    return key_set_within(&keys, view->group_domains).count == keys.count &&
           (!view->check_keys || view->check_keys(&keys, NULL));
}

/* For each key that the view groups by, those that go with it. */
static json_t *grouping_object(const struct view *view)
{
    json_t *object = json_object();
    for (enum key key = 0; key < KEY_LIMIT; key++) {
        if (!can_group(view, (struct key_set){{key}, 1}))
            continue;
        json_t *partners = json_array();
        for (enum key other = 0; other < KEY_LIMIT; other++) {
            if (other != key && can_group(view, (struct key_set){{key, other}, 2}))
                json_array_append_new(partners, json_string(key_infos[other].name));
        }
        json_object_set_new(object, key_infos[key].name, partners);
    }
    return object;
}

static json_t *view_list(void)
{
    json_t *array = json_array();
    for (const struct view *const *next = views; *next; next++) {
        const struct view *view = *next;
        json_array_append_new(array,
                              json_pack("{ss ss ss ss? so so sb}", "name", view->name, "title",
                                        view->title ?: view->name, "help", view->help, "default_by",
                                        view->default_keys, "group_keys", grouping_object(view),
                                        "filter_keys", key_list(view->filter_domains), "has_focus",
                                        (view->needs & NEEDS_FOCUS) != 0));
    }
    return array;
}

static json_t *key_object(void)
{
    json_t *object = json_object();
    for (enum key key = 0; key < KEY_LIMIT; key++) {
        const struct key_info *info = &key_infos[key];
        json_object_set_new(object, info->name,
                            json_pack("{ss sb sb}", "help", info->help, "unfolds",
                                      info->domain == DOMAIN_THREAD, "is_place",
                                      key_is_place(key)));
    }
    return object;
}

static json_t *column_object(const struct profile *profile)
{
    static const char *const units[] = {
        [UNIT_TIME] = "time",   [UNIT_COUNT] = "count",   [UNIT_RATIO] = "ratio",
        [UNIT_SHARE] = "share", [UNIT_NUMBER] = "number", [UNIT_ADDRESS] = "address",
        [UNIT_FLAG] = "flag",   [UNIT_TEXT] = "text",     [UNIT_FUNCTION] = "function",
        [UNIT_FILE] = "file",   [UNIT_CODE] = "code",     [UNIT_STACK] = "stack",
        [UNIT_TABLE] = "table"};
    json_t *object = json_object();
    for (enum column column = COLUMN_NONE + 1; column < COLUMN_LIMIT; column++) {
        const struct column_info *info = &column_infos[column];
        json_object_set_new(object, info->name,
                            json_pack("{ss+ ss ss}", "heading",
                                      estimates_include(profile, column) ? ESTIMATE_MARK : "",
                                      info->heading, "unit", units[info->unit], "help",
                                      info->help));
    }
    return object;
}

static json_t *span_kind_list(void)
{
    json_t *array = json_array();
    for (enum span_kind kind = 0; kind < SPAN_KIND_LIMIT; kind++)
        json_array_append_new(array, json_pack("{ss ss}", "name", span_kind_infos[kind].name,
                                               "help", span_kind_infos[kind].help));
    return array;
}

bool api_recording(struct library *library, const struct ask *ask G_GNUC_UNUSED,
                   struct reply *reply, GError **error G_GNUC_UNUSED)
{
    const struct profile *profile = ((const struct study *)library->whole->value)->profile;
    return reply_json(reply, json_pack("{so so sI si so so so so}", "file",
                                       output_json_text(library->name), "program",
                                       output_json_text(profile->run.program), "end_ns",
                                       (json_int_t)profile->to_ns, "cpus", (int)profile->cpus,
                                       "views", view_list(), "keys", key_object(), "columns",
                                       column_object(profile), "states", span_kind_list()));
}

bool api_notes(struct library *library, const struct ask *ask, struct reply *reply, GError **error)
{
    CLEANUP(request_deinit) struct request request = {0};
    if (!library_request(library, ask, threads_view.name, &request, error))
        return false;
    struct result_table *table = study_notes(library->whole->value, &request);
    reply_json(reply, output_json_texts(table->notes));
    table_destroy(table);
    return true;
}

struct report_order {
    struct cached *study;
    const struct request *request;
};

static bool make_report(struct cached *entry, void *context, GError **error)
{
    const struct report_order *order = context;
    struct result_table *table = study_answer(order->study->value, order->request, NULL, error);
    if (!table)
        return false;
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    output_json(table, stream);
    (void)fclose(stream);
    table_destroy(table);
    entry->value = g_bytes_new_with_free_func(text, size, free, text);
    entry->destroy = (GDestroyNotify)g_bytes_unref;
    return true;
}

bool api_report(struct library *library, const struct ask *ask, struct reply *reply, GError **error)
{
    CLEANUP(request_deinit) struct request request = {0};
    if (!library_request(library, ask, NULL, &request, error))
        return false;
    g_autoptr(cached_t) study = library_study(library, &request, error);
    if (!study)
        return false;
    g_autofree char *key =
        library_key("report", study, ask, NAMES("view", "by", "filter", "focus", "module", "cpus"));
    /* A source file may change at any time, and then the report must say so. */
    struct cache unkept = {0};
    g_autoptr(cached_t) report =
        cache_get(request.view->needs & NEEDS_LISTINGS ? &unkept : &library->answers, key,
                  make_report, &(struct report_order){study, &request}, error);
    if (report)
        *reply = (struct reply){"application/json", g_bytes_ref(report->value)};
    return report;
}
