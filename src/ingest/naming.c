#include "ingest/naming.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "ingest/file_time.h"
#include "ingest/name_writer.h"

enum request_kind {
    REQUEST_OPEN_MODULE,
    REQUEST_CLOSE_MODULE,
    REQUEST_LOCATION,
    REQUEST_CODE,
    REQUEST_DATA,
    REQUEST_REPEAT_DATA,
    REQUEST_SEGMENT,
};

struct request {
    enum request_kind kind;
    uint32_t id; /* of the module, or of the location whose code to keep */
    struct location_record location;
    int fd;
    char *path;
    int64_t modified_ns;
    struct data_request *data;
    uint64_t segment_ns;
};

struct naming {
    struct naming_options options;
    struct symbolizer_options symbolizer_options;
    struct name_writer *names;
    GThread *thread;
    GArray *gathered;
    atomic_bool given_up;
    _Atomic uint64_t segment_ns;

    GMutex mutex; /* guards the rest */
    GCond changed;
    GQueue submitted; /* arrays of requests; one stays here until it is done */
    bool stopping;
    char *step;
};

static bool on_progress(void *context, const char *step)
{
    struct naming *naming = context;
    g_mutex_lock(&naming->mutex);
    g_free(naming->step);
    naming->step = g_strdup(step);
    g_mutex_unlock(&naming->mutex);
    return !naming->given_up;
}

static void carry_out(struct naming *naming, const struct request *request)
{
    switch (request->kind) {
    case REQUEST_OPEN_MODULE:
        name_writer_open_module(naming->names, request->id, request->fd, request->path,
                                request->modified_ns);
        break;
    case REQUEST_CLOSE_MODULE:
        name_writer_close_module(naming->names, request->id);
        break;
    case REQUEST_LOCATION:
        if (!naming->given_up)
            name_writer_add_location(naming->names, &request->location);
        break;
    case REQUEST_CODE:
        if (!naming->given_up)
            name_writer_keep_code(naming->names, request->id);
        break;
    case REQUEST_DATA:
        if (!naming->given_up)
            name_writer_name_data(naming->names, request->data);
        data_request_destroy(request->data);
        break;
    case REQUEST_REPEAT_DATA:
        name_writer_repeat_data_name(naming->names, request->data);
        data_request_destroy(request->data);
        break;
    case REQUEST_SEGMENT:
        name_writer_start_segment(naming->names, request->segment_ns);
        naming->segment_ns = request->segment_ns;
        break;
    }
}

/* NULL when it is time to stop. */
static GArray *wait_for_requests(struct naming *naming)
{
    g_mutex_lock(&naming->mutex);
    while (g_queue_is_empty(&naming->submitted) && !naming->stopping)
        g_cond_wait(&naming->changed, &naming->mutex);
    GArray *requests = g_queue_peek_head(&naming->submitted);
    g_mutex_unlock(&naming->mutex);
    return requests;
}

static void *run(void *context)
{
    struct naming *naming = context;
    for (GArray *requests; (requests = wait_for_requests(naming));) {
        for (guint i = 0; i < requests->len; i++)
            carry_out(naming, &g_array_index(requests, struct request, i));
        name_writer_flush(naming->names);

        g_mutex_lock(&naming->mutex);
        g_array_unref(g_queue_pop_head(&naming->submitted));
        g_clear_pointer(&naming->step, g_free);
        g_cond_broadcast(&naming->changed);
        g_mutex_unlock(&naming->mutex);
    }
    return NULL;
}

struct naming *naming_create(struct recording_writer *writer, const struct naming_options *options)
{
    struct naming *naming = g_new0(struct naming, 1);
    naming->options = *options;
    naming->symbolizer_options = (struct symbolizer_options){
        .cache_directory = options->cache_directory,
        .use_debuginfod = options->use_debuginfod,
        .on_progress = on_progress,
        .context = naming,
    };
    naming->names = name_writer_create(writer, &naming->options, &naming->symbolizer_options);
    naming->gathered = g_array_new(false, false, sizeof(struct request));
    g_mutex_init(&naming->mutex);
    g_cond_init(&naming->changed);
    naming->thread = g_thread_new("weft-naming", run, naming);
    return naming;
}

void naming_destroy(struct naming *naming)
{
    g_mutex_lock(&naming->mutex);
    naming->stopping = true;
    g_cond_broadcast(&naming->changed);
    g_mutex_unlock(&naming->mutex);
    g_thread_join(naming->thread);

    name_writer_destroy(naming->names);
    g_array_unref(naming->gathered);
    g_mutex_clear(&naming->mutex);
    g_cond_clear(&naming->changed);
    g_free(naming->step);
    g_free(naming);
}

static void gather(struct naming *naming, struct request request)
{
    g_array_append_val(naming->gathered, request);
}

void naming_open_module(struct naming *naming, uint32_t module, int fd, const char *path)
{
    gather(naming, (struct request){.kind = REQUEST_OPEN_MODULE,
                                    .id = module,
                                    .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
                                    .path = g_strdup(path),
                                    .modified_ns = file_modified_ns(fd)});
}

void naming_close_module(struct naming *naming, uint32_t module)
{
    gather(naming, (struct request){.kind = REQUEST_CLOSE_MODULE, .id = module});
}

void naming_add_location(struct naming *naming, const struct location_record *location)
{
    gather(naming, (struct request){.kind = REQUEST_LOCATION, .location = *location});
}

void naming_keep_code(struct naming *naming, uint32_t location)
{
    gather(naming, (struct request){.kind = REQUEST_CODE, .id = location});
}

void naming_name_data(struct naming *naming, struct data_request *request)
{
    gather(naming, (struct request){.kind = REQUEST_DATA, .data = request});
}

void naming_repeat_data_name(struct naming *naming, struct data_request *request)
{
    gather(naming, (struct request){.kind = REQUEST_REPEAT_DATA, .data = request});
}

void naming_start_segment(struct naming *naming, uint64_t time_ns)
{
    gather(naming, (struct request){.kind = REQUEST_SEGMENT, .segment_ns = time_ns});
}

void naming_submit(struct naming *naming)
{
    if (naming->gathered->len == 0)
        return;
    g_mutex_lock(&naming->mutex);
    g_queue_push_tail(&naming->submitted, naming->gathered);
    g_cond_broadcast(&naming->changed);
    g_mutex_unlock(&naming->mutex);
    naming->gathered = g_array_new(false, false, sizeof(struct request));
}

bool naming_wait(struct naming *naming, uint64_t timeout_ns)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)(timeout_ns / NS_PER_US);
    g_mutex_lock(&naming->mutex);
    for (bool in_time = true; in_time && !g_queue_is_empty(&naming->submitted);)
        in_time = g_cond_wait_until(&naming->changed, &naming->mutex, deadline_us);
    bool done = g_queue_is_empty(&naming->submitted);
    g_mutex_unlock(&naming->mutex);
    return done;
}

uint64_t naming_segment_ns(const struct naming *naming)
{
    return naming->segment_ns;
}

char *naming_describe_step(struct naming *naming)
{
    g_mutex_lock(&naming->mutex);
    char *step = g_strdup(naming->step ? naming->step : "reading symbols");
    g_mutex_unlock(&naming->mutex);
    return step;
}

void naming_give_up(struct naming *naming)
{
    naming->given_up = true;
}
