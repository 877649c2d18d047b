#include "query/request.h"

#include "base/error.h"
#include "base/units.h"
#include "query/views.h"

/* Names that are set aside for what Weft cannot do yet. Lists end in NULL. */
static const char *const future_views[] = {"counters", "tasks", NULL};
static const char *const future_keys[] = {"task", "host", NULL};

static bool are_same(const char *first, const char *second)
{
    return g_ascii_strcasecmp(first, second) == 0;
}

static void append_choice(GString *choices, const char *name)
{
    g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", name);
}

static bool refuse(const char *what, const char *typed, const char *const *future,
                   const GString *choices, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(typed, -1);
    if (future && g_strv_contains(future, lower)) {
        return error_set_usage(error,
                               "this version of Weft does not have the %s '%s'; the %ss are %s",
                               what, typed, what, choices->str);
    }
    return error_set_usage(error, "unknown %s '%s'; the %ss are %s", what, typed, what,
                           choices->str);
}

static bool parse_view(struct request *request, const char *name, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (const struct view *const *view = views; *view; view++) {
        request->view = *view;
        if (!name || are_same(name, (*view)->name))
            return true;
        append_choice(choices, (*view)->name);
    }
    return refuse("view", name, future_views, choices, error);
}

bool request_find_key(const struct request *request, const char *name, const char *option,
                      unsigned domains, enum key *result, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    bool exists = false;
    for (enum key key = 0; key < KEY_LIMIT; key++) {
        if (key_infos[key].domain & domains)
            append_choice(choices, key_infos[key].name);
        if (are_same(name, key_infos[key].name)) {
            exists = true;
            *result = key;
        }
    }
    if (!exists)
        return refuse("key", name, future_keys, choices, error);
    if (key_infos[*result].domain & domains)
        return true;
    return error_set_usage(error, "the %s view has no %s %s; its keys are %s", request->view->name,
                           option, name, choices->str);
}

static bool parse_keys(struct request *request, const char *list, GError **error)
{
    const struct view *view = request->view;
    if (list && !view->group_domains)
        return error_set_usage(error, "the %s view cannot be grouped with --by", view->name);
    list = list ? list : view->default_keys;
    g_auto(GStrv) names = list ? g_strsplit(*list ? list : " ", ",", -1) : NULL;
    for (char **name = names; name && *name; name++) {
        enum key key = KEY_FUNCTION;
        if (!request_find_key(request, g_strstrip(*name), "--by", view->group_domains, &key, error))
            return false;
        if (!key_set_has(&request->keys, key))
            request->keys.items[request->keys.count++] = key;
    }
    return !view->check_keys || view->check_keys(&request->keys, error);
}

static bool parse_filters(struct request *request, const char *const *filters, GError **error)
{
    for (; filters && *filters; filters++) {
        if (!request->view->filter_domains)
            return error_set_usage(
                error, "the %s view is of the whole program, so it takes --time but no --filter",
                request->view->name);
        const char *equals = strchr(*filters, '=');
        if (!equals) {
            return error_set_usage(error, "--filter takes KEY=GLOB, as in 'function=%s'", *filters);
        }
        g_autofree char *name = g_strstrip(g_strndup(*filters, (size_t)(equals - *filters)));
        struct condition condition = {0};
        if (!request_find_key(request, name, "--filter", request->view->filter_domains,
                              &condition.key, error))
            return false;
        condition.pattern = g_strdup(equals + 1);
        g_array_append_val(request->conditions, condition);
    }
    return true;
}

static bool parse_time(struct request *request, const char *range, GError **error)
{
    if (!range)
        return true;
    const char *dots = strstr(range, "..");
    if (!dots) {
        return error_set_usage(
            error, "'%s' is not a range of time: write it like 1.5s..3s, 1s.. or ..500ms", range);
    }
    g_autofree char *from = g_strndup(range, (size_t)(dots - range));
    if ((*from && !duration_parse(from, &request->from_ns, error)) ||
        (dots[2] && !duration_parse(dots + 2, &request->to_ns, error)))
        return false;
    if (request->from_ns >= request->to_ns)
        return error_set_usage(error, "the range '%s' does not end after it begins", range);
    return true;
}

bool request_find_column(const struct request *request, const char *name, enum column *result,
                         GError **error)
{
    struct column_set columns = request_columns(request);
    g_autofree char *as_time = g_strconcat(name, "_s", NULL);
    g_autoptr(GString) choices = g_string_new(NULL);
    *result = COLUMN_NONE;
    for (uint32_t i = 0; i < columns.count; i++) {
        const char *candidate = column_infos[columns.items[i]].name;
        if (are_same(name, candidate) || (!*result && are_same(as_time, candidate)))
            *result = columns.items[i];
        append_choice(choices, candidate);
    }
    return *result || refuse("column", name, NULL, choices, error);
}

static bool parse_cpus(struct request *request, const char *text, GError **error)
{
    guint64 cpus = 0;
    if (text && request->view != &summary_view)
        return error_set_usage(error, "--cpus belongs to the summary view");
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, RECORDING_CPU_LIMIT, &cpus, NULL))
        return error_set_usage(error, "--cpus takes a number from 1 to %d, not '%s'",
                               RECORDING_CPU_LIMIT, text);
    request->cpus = (uint32_t)cpus;
    return true;
}

static bool parse_sort(struct request *request, const char *name, GError **error)
{
    if (!name)
        return true;
    if (request->view == &summary_view)
        return error_set_usage(error, "the summary view cannot be sorted; hotspots and waits can");
    if (!request_find_column(request, name, &request->sort, error))
        return false;
    if (column_infos[request->sort].unit >= UNIT_STACK)
        return error_set_usage(error, "rows cannot be sorted by %s", name);
    return true;
}

static bool parse_columns(struct request *request, const char *list, GError **error)
{
    g_auto(GStrv) names = list ? g_strsplit(*list ? list : " ", ",", -1) : NULL;
    for (char **name = names; name && *name; name++) {
        enum column column = COLUMN_NONE;
        if (!request_find_column(request, g_strstrip(*name), &column, error))
            return false;
        column_set_add(&request->columns, COLUMN_LIST(column));
    }
    return true;
}

static bool parse_limit(struct request *request, const char *text, GError **error)
{
    guint64 limit = 0;
    if (text && !are_same(text, "all") &&
        !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, &limit, NULL))
        return error_set_usage(error, "--limit takes a number of rows or 'all', not '%s'", text);
    request->has_limit = text;
    request->limit = text && !are_same(text, "all") ? (uint32_t)MIN(limit, UINT32_MAX) : UINT32_MAX;
    return true;
}

static bool parse_source_maps(struct request *request, const char *const *maps, GError **error)
{
    for (const char *const *map = maps; map && *map; map++) {
        if (!strchr(*map, '=') || **map == '=')
            return error_set_usage(error, "--source-map takes OLD=NEW, not '%s'", *map);
    }
    request->source_maps = g_strdupv((char **)maps);
    return true;
}

static void clear_condition(void *condition)
{
    g_free(((struct condition *)condition)->pattern);
}

bool request_init(struct request *request, const struct request_words *words, GError **error)
{
    *request = (struct request){
        .conditions = g_array_new(false, false, sizeof(struct condition)),
        .to_ns = UINT64_MAX,
        .focus = g_strdup(words->focus),
        .focus_module = g_strdup(words->focus_module),
    };
    g_array_set_clear_func(request->conditions, clear_condition);
    if (parse_view(request, words->view, error) && parse_keys(request, words->by, error) &&
        parse_filters(request, words->filters, error) && parse_time(request, words->time, error) &&
        parse_sort(request, words->sort, error) && parse_columns(request, words->columns, error) &&
        parse_limit(request, words->limit, error) && parse_cpus(request, words->cpus, error) &&
        parse_source_maps(request, words->source_maps, error))
        return true;
    request_deinit(request);
    return false;
}

void request_deinit(struct request *request)
{
    g_clear_pointer(&request->conditions, g_array_unref);
    g_clear_pointer(&request->source_maps, g_strfreev);
    g_clear_pointer(&request->focus, g_free);
    g_clear_pointer(&request->focus_module, g_free);
}

struct column_set request_columns(const struct request *request)
{
    struct column_set columns = {0};
    column_set_add(&columns, request->view->figures);
    for (uint32_t i = 0; i < request->keys.count; i++)
        column_set_add(&columns, key_infos[request->keys.items[i]].columns);
    column_set_add(&columns, request->view->details);
    return columns;
}
