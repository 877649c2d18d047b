#include "server/library.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "query/explore/lanes.h"

enum {
    /* Enough for Back to be quick. Each study has a temporary file of its own. */
    KEPT_STUDIES = 6,
    KEPT_ANSWERS = 12,
    KEPT_LANES = 4,
    WARMED_LANES = 64, /* a screenful */
    /* Beyond this, studies that may never be wanted would take gigabytes. */
    WARMED_EVENT_LIMIT = 20 * 1000 * 1000,
};

struct reading {
    const char *path;
    struct profile_options options;
};

static void destroy_study(void *pointer)
{
    struct study *study = pointer;
    struct profile *profile = (struct profile *)study->profile;
    study_deinit(study);
    profile_destroy(profile);
    g_free(study);
}

static bool make_study(struct cached *entry, void *context, GError **error)
{
    struct reading *reading = context;
    reading->options.keeps_listings = true;
    reading->options.keeps_steps = true;
    struct profile *profile = profile_load(reading->path, &reading->options, error);
    if (!profile)
        return false;
    entry->value = g_new(struct study, 1);
    entry->destroy = destroy_study;
    study_init(entry->value, profile);
    return true;
}

static char *study_key(const struct profile_options *options)
{
    return g_strdup_printf("%" PRIu64 " %" PRIu64 " %d %d", options->from_ns, options->to_ns,
                           options->likeness, options->splits_by_cpu);
}

static struct cached *read_study(struct library *library, struct reading reading, GError **error)
{
    g_autofree char *key = study_key(&reading.options);
    if (library->whole && strcmp(key, library->whole->key) == 0)
        return cached_hold(library->whole);
    return cache_get(&library->studies, key, make_study, &reading, error);
}

/* Its name may go to a newer file at any time. */
static char *lasting_path(const struct library *library)
{
    return g_strdup_printf("/proc/self/fd/%d", library->fd);
}

static void read_whole(struct library *library, const char *name, struct profile_options options,
                       GError **error)
{
    g_autofree char *path = lasting_path(library);
    g_autoptr(GError) failure = NULL;
    library->whole = read_study(library, (struct reading){path, options}, &failure);
    if (library->whole)
        return;
    g_autoptr(GString) message = g_string_new(failure->message);
    g_string_replace(message, path, name, 1);
    error_set(error, "%s", message->str);
}

struct cached *library_study(struct library *library, const struct request *request, GError **error)
{
    g_autofree char *path = lasting_path(library);
    struct reading reading = {path, query_profile_options(request)};
    reading.options.guide = ((const struct study *)library->whole->value)->profile;
    return read_study(library, reading, error);
}

struct library *library_open(const char *path, char **source_maps, struct profile_options options,
                             GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_system(error, errno, "cannot open %s", path);
        return NULL;
    }
    struct library *library = g_new(struct library, 1);
    *library = (struct library){g_path_get_basename(path), fd,
                                g_strdupv(source_maps),    .studies = {KEPT_STUDIES},
                                .timeline = {1},           .answers = {KEPT_ANSWERS},
                                .lanes = {KEPT_LANES}};
    options.to_ns = UINT64_MAX;
    options.keeps_bookmarks = true;
    if (lseek(fd, 0, SEEK_CUR) < 0)
        error_set(error, "%s is a pipe, and the viewer reads a recording more than once", path);
    else
        read_whole(library, path, options, error);
    if (library->whole)
        return library;
    library_close(library);
    return NULL;
}

void library_close(struct library *library)
{
    g_atomic_int_set(&library->is_closing, true);
    if (library->warmer)
        g_thread_join(library->warmer);
    cache_deinit(&library->lanes);
    cache_deinit(&library->answers);
    cache_deinit(&library->timeline);
    cache_deinit(&library->studies);
    g_clear_pointer(&library->whole, cached_release);
    close_fd(&library->fd);
    g_strfreev(library->source_maps);
    g_free(library->name);
    g_free(library);
}

bool library_request(const struct library *library, const struct ask *ask, const char *view,
                     struct request *request, GError **error)
{
    struct request_words words = {
        .view = view ?: ask_text(ask, "view"),
        .by = ask_text(ask, "by"),
        .filters = ask_list(ask, "filter"),
        .time = ask_text(ask, "time"),
        .cpus = ask_text(ask, "cpus"),
        .focus = ask_text(ask, "focus"),
        .focus_module = ask_text(ask, "module"),
        /* Never from the browser, which could then read any file. */
        .source_maps = (const char *const *)library->source_maps,
    };
    return request_init(request, &words, error);
}

char *library_key(const char *sort, const struct cached *study, const struct ask *ask,
                  const char *const *names)
{
    g_autofree char *identity = ask_identity(ask, names);
    return g_strjoin("\n", sort, study->key, identity, NULL);
}

static bool make_timeline(struct cached *entry, void *context, GError **error)
{
    const struct library *library = context;
    entry->basis = cached_hold(library->whole);
    entry->destroy = (GDestroyNotify)timeline_destroy;
    entry->value = timeline_create(((const struct study *)library->whole->value)->profile, error);
    return entry->value;
}

struct lanes_order {
    struct library *library;
    const char *const *filters;
};

static bool make_lanes(struct cached *entry, void *context, GError **error)
{
    const struct lanes_order *order = context;
    struct library *library = order->library;
    CLEANUP(request_deinit) struct request request = {0};
    struct request_words words = {.view = threads_view.name, .filters = order->filters};
    if (!request_init(&request, &words, error))
        return false;
    if (query_profile_options(&request).splits_by_cpu)
        return error_set_usage(error, "the timeline has a lane for each CPU, not a filter on them");
    entry->basis = cache_get(&library->timeline, "", make_timeline, library, error);
    entry->destroy = (GDestroyNotify)lanes_destroy;
    if (entry->basis)
        entry->value = lanes_create(library->whole->value, entry->basis->value, &request, error);
    return entry->value;
}

struct cached *library_lanes(struct library *library, const struct ask *ask, GError **error)
{
    g_autofree char *key = ask_identity(ask, NAMES("filter"));
    return cache_get(&library->lanes, key, make_lanes,
                     &(struct lanes_order){library, ask_list(ask, "filter")}, error);
}

/* The first picture of a lane is the slowest. */
static void draw_first_lanes(struct library *library, struct cached *entry)
{
    struct lanes *lanes = entry->value;
    CLEANUP(lane_list_deinit) struct lane_list list;
    g_mutex_lock(&entry->lock);
    lane_list_init(&list, lanes, &(struct lane_layout){.toggled = NAMES(NULL)});
    g_mutex_unlock(&entry->lock);
    g_array_set_size(list.rows, MIN(list.rows->len, WARMED_LANES));
    g_array_prepend_vals(list.rows, (struct lane_row[]){{&lanes->all}, {&lanes->critical}}, 2);
    for (uint32_t i = 0; i < list.rows->len && !g_atomic_int_get(&library->is_closing); i++) {
        g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&entry->lock);
        lane_draw(g_array_index(list.rows, struct lane_row, i).lane,
                  (struct lane_window){0, lanes->all.end_ns, 1}, (uint8_t[CHANNEL_LIMIT]){0});
    }
}

static void *warm_up(void *context)
{
    struct library *library = context;
    const struct study *whole = library->whole->value;
    CLEANUP(ask_deinit) struct ask ask;
    ask_init(&ask);
    g_autoptr(cached_t) lanes = library_lanes(library, &ask, NULL);
    if (lanes)
        draw_first_lanes(library, lanes);
    const char *const *keys = whole->profile->event_count < WARMED_EVENT_LIMIT
                                  ? NAMES("thread", "pool", "cpu")
                                  : NAMES("thread");
    for (; *keys && !g_atomic_int_get(&library->is_closing); keys++) {
        CLEANUP(request_deinit) struct request request = {0};
        request_init(&request, &(struct request_words){.view = threads_view.name, .by = *keys},
                     NULL);
        g_autoptr(cached_t) study G_GNUC_UNUSED = library_study(library, &request, NULL);
    }
    return NULL;
}

void library_warm_up(struct library *library)
{
    library->warmer = g_thread_new("warm-up", warm_up, library);
}
