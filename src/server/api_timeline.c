/* A picture of some lanes, and what a thread did at one instant.
 *
 * A picture is four bytes of length, little-endian; that much JSON; and the pixels of the
 * utilisation and, if any lanes are asked for, of the critical path and each lane in the JSON. */
#include "base/cleanup.h"
#include "base/error.h"
#include "output/json.h"
#include "query/explore/captions.h"
#include "query/explore/episode.h"
#include "server/api.h"

enum {
    /* An 8K screen with its margins. */
    WIDTH_LIMIT = 12000,
    LANE_COUNT_LIMIT = 300,
};

/* Nearly ten years, which leaves sums of times room to spare. */
#define TIME_LIMIT_NS (UINT64_C(1) << 58)

struct picture_order {
    struct lane_window window;
    struct lane_layout layout;
    uint64_t first;
    uint64_t count;
};

static bool parse_window(const struct ask *ask, struct lane_window *window, GError **error)
{
    uint64_t width = 0;
    if (!ask_number(ask, "from", TIME_LIMIT_NS, &window->from_ns, error) ||
        !ask_number(ask, "to", TIME_LIMIT_NS, &window->to_ns, error) ||
        !ask_number(ask, "width", WIDTH_LIMIT, &width, error))
        return false;
    window->width = (uint32_t)width;
    return (width > 0 && window->from_ns + width <= window->to_ns) ||
           error_set_usage(error, "a picture needs a width, and a nanosecond for each pixel");
}

static bool parse_picture(const struct ask *ask, struct picture_order *order, GError **error)
{
    uint64_t revealed = 0;
    unsigned sort = LANES_BY_CPU_TIME;
    if (!parse_window(ask, &order->window, error) ||
        !ask_number(ask, "lane", UINT32_MAX, &order->first, error) ||
        !ask_number(ask, "lanes", LANE_COUNT_LIMIT, &order->count, error) ||
        !ask_number(ask, "reveal", UINT32_MAX, &revealed, error) ||
        !ask_choice(ask, "sort", NAMES("cpu", "start", "name"), &sort, error))
        return false;
    order->layout = (struct lane_layout){sort, ask_text(ask, "hide_idle"), ask_text(ask, "flat"),
                                         ask_list(ask, "toggled"), (uint32_t)revealed};
    return true;
}

static json_t *captions_value(const struct lanes *lanes, const struct lane *lane,
                              struct lane_window window)
{
    g_autoptr(GArray) captions = captions_find(lanes, lane, window);
    json_t *array = json_array();
    for (uint32_t i = 0; i < captions->len; i++) {
        const struct caption *caption = &g_array_index(captions, struct caption, i);
        json_array_append_new(array, json_pack("[IIio]", (json_int_t)caption->begin_ns,
                                               (json_int_t)caption->end_ns, (int)caption->kind,
                                               output_json_text(caption->text)));
    }
    return array;
}

static json_t *row_value(const struct lanes *lanes, const struct lane_row *row,
                         struct lane_window window)
{
    uint64_t cpu_ns = row->lane->cpu_ns;
    return json_pack("{so so so si sb so so}", "id", api_own_text(lane_name(row->lane)), "label",
                     output_json_text(row->lane->label), "cpu_ns",
                     cpu_ns == UNKNOWN_NS ? json_null() : json_integer((json_int_t)cpu_ns), "size",
                     (int)row->lane->tracks->len, "is_member", row->is_member, "is_open",
                     row->is_group ? json_boolean(row->is_open) : json_null(), "captions",
                     captions_value(lanes, row->lane, window));
}

static json_t *arrows_value(const struct lanes *lanes, const struct lane_list *list,
                            const struct picture_order *order)
{
    g_autoptr(GArray) arrows = episode_find_wakes(lanes, list, (uint32_t)order->first,
                                                  (uint32_t)order->count, order->window);
    json_t *array = arrows ? json_array() : json_null();
    for (uint32_t i = 0; arrows && i < arrows->len; i++) {
        const struct wake_arrow *arrow = &g_array_index(arrows, struct wake_arrow, i);
        json_array_append_new(array, json_pack("[Iii]", (json_int_t)arrow->wake_ns,
                                               (int)arrow->from_row, (int)arrow->to_row));
    }
    return array;
}

static json_t *describe_picture(const struct lanes *lanes, const struct lane_list *list,
                                const struct picture_order *order, GPtrArray *drawn)
{
    json_t *rows = json_array();
    for (uint64_t i = order->first; i < MIN(order->first + order->count, list->rows->len); i++) {
        const struct lane_row *row = &g_array_index(list->rows, struct lane_row, i);
        json_array_append_new(rows, row_value(lanes, row, order->window));
        g_ptr_array_add(drawn, row->lane);
    }
    uint32_t revealed = order->layout.revealed_thread;
    bool is_listed = revealed && revealed < lanes->timeline->profile->threads->len;
    return json_pack("{si si si so so so}", "count", (int)list->rows->len, "threads",
                     (int)lanes->all.tracks->len, "idle_threads", (int)lanes->idle_count,
                     "revealed_lane",
                     is_listed ? json_integer(list->thread_rows[revealed]) : json_null(), "lanes",
                     rows, "arrows", arrows_value(lanes, list, order));
}

static GBytes *draw_picture(struct lanes *lanes, const struct picture_order *order)
{
    CLEANUP(lane_list_deinit) struct lane_list list;
    lane_list_init(&list, lanes, &order->layout);
    g_autoptr(GPtrArray) drawn = g_ptr_array_new();
    g_ptr_array_add(drawn, &lanes->all);
    if (order->count > 0)
        g_ptr_array_add(drawn, &lanes->critical);
    struct reply description;
    reply_json(&description, describe_picture(lanes, &list, order, drawn));

    GByteArray *text = g_bytes_unref_to_array(description.body);
    uint32_t length = GUINT32_TO_LE(text->len);
    GByteArray *bytes = g_byte_array_prepend(text, (const uint8_t *)&length, sizeof length);
    uint32_t lane_size = order->window.width * CHANNEL_LIMIT;
    for (uint32_t i = 0; i < drawn->len; i++) {
        g_byte_array_set_size(bytes, bytes->len + lane_size);
        uint8_t *pixels = bytes->data + bytes->len - lane_size;
        if (order->count == 0 && !lanes->all.bins)
            lane_draw_once(&lanes->all, order->window, pixels);
        else
            lane_draw(drawn->pdata[i], order->window, pixels);
    }
    return g_byte_array_free_to_bytes(bytes);
}

bool api_timeline(struct library *library, const struct ask *ask, struct reply *reply,
                  GError **error)
{
    struct picture_order order = {0};
    g_autoptr(cached_t) lanes =
        parse_picture(ask, &order, error) ? library_lanes(library, ask, error) : NULL;
    if (!lanes)
        return false;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lanes->lock);
    *reply = (struct reply){"application/octet-stream", draw_picture(lanes->value, &order)};
    return true;
}

static json_t *episode_value(const struct lanes *lanes, const struct episode *episode)
{
    const struct profile *profile = lanes->timeline->profile;
    const struct span *span = episode->span;
    const struct wait *wait = episode->wait;
    const struct sample *sample = episode->sample;
    json_t *frames = wait     ? api_frames(&profile->code, wait->stack, STACK_NONE, 0)
                     : sample ? api_frames(&profile->code, sample->stack, sample->kernel_stack, 0)
                              : json_array();
    return json_pack("{si so si sI sI sb so so so so}", "thread", (int)episode->thread, "label",
                     output_json_text(lanes->threads[episode->thread].label), "state",
                     (int)span->kind, "begin_ns", (json_int_t)episode->begin_ns, "end_ns",
                     (json_int_t)episode->end_ns, "is_critical", (int)span->is_critical, "cpu",
                     span_is_on_cpu(span) ? json_integer(span->other) : json_null(), "frames",
                     frames, "wait", wait ? api_wait(profile, wait, span->other) : json_null(),
                     "waker", wait && span->other ? json_integer(span->other) : json_null());
}

bool api_episode(struct library *library, const struct ask *ask, struct reply *reply,
                 GError **error)
{
    uint64_t time_ns = 0;
    g_autoptr(cached_t) lanes = ask_number(ask, "at", TIME_LIMIT_NS, &time_ns, error)
                                    ? library_lanes(library, ask, error)
                                    : NULL;
    if (!lanes)
        return false;
    const struct lane *lane = lanes_find(lanes->value, ask_text(ask, "id") ?: "");
    if (!lane)
        return error_set_usage(error, "the timeline has no such lane");
    struct episode episode;
    bool is_found = episode_find(lanes->value, lane, time_ns, &episode);
    return reply_json(reply, is_found ? episode_value(lanes->value, &episode) : json_null());
}
