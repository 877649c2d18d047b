#include "ingest/heat.h"

#include "base/units.h"
#include "recording/records.h"

#define HALF_LIFE_NS (250 * NS_PER_MS)

enum {
    /* At the settled rate, a line gets this warm if it takes a sixteenth of one thread's time. */
    NOTABLE_HEAT = 6,
    /* Most programs have dozens of such lines that no other thread uses, and names take time. */
    NOTABLE_LONE_STALLS = 20,
};

static struct warm_line *slot_of(struct heat *heat, uint32_t process, uint64_t address)
{
    uint64_t hash = (address / CACHE_LINE_BYTES + process) * 0x9e3779b97f4a7c15;
    return &heat->lines[(hash >> 32) % WARM_LINE_COUNT];
}

struct warm_line *heat_find(struct heat *heat, uint32_t process, uint64_t address)
{
    struct warm_line *line = slot_of(heat, process, address);
    return line->process == process && address - line->address < CACHE_LINE_BYTES ? line : NULL;
}

/* A line that has stalled once stays in the table until another wants its place. */
static void cool(struct warm_line *line, uint64_t now_ns)
{
    uint64_t halvings = (now_ns - line->cooled_ns) / HALF_LIFE_NS;
    line->heat = MAX(line->heat >> MIN(halvings, 31), 1);
    line->cooled_ns += halvings * HALF_LIFE_NS;
    if (halvings > 1)
        line->users = 0;
}

static bool goes_before(const struct warm_line *line, const struct warm_line *other)
{
    return line->watch_count != other->watch_count ? line->watch_count < other->watch_count
                                                   : line->heat > other->heat;
}

struct warm_line *heat_add(struct heat *heat, uint32_t process, uint64_t address, uint64_t now_ns)
{
    struct warm_line *line = slot_of(heat, process, address);
    cool(line, now_ns);
    if (!heat_find(heat, process, address)) {
        if (--line->heat > 0)
            return NULL;
        *line = (struct warm_line){address - address % CACHE_LINE_BYTES, process, 0, now_ns};
    }
    line->heat++;
    line->stall_count++;
    line->stalled_ns = now_ns;
    if (line->heat >= NOTABLE_HEAT && now_ns >= line->next_watch_ns &&
        (!heat->to_watch || goes_before(line, heat->to_watch)))
        heat->to_watch = line;
    return line;
}

bool warm_line_is_notable(const struct warm_line *line)
{
    bool has_two_users = line->users & (line->users - 1);
    return has_two_users && line->is_written ? line->heat >= NOTABLE_HEAT / 2
                                             : line->stall_count >= NOTABLE_LONE_STALLS;
}
