#include "ingest/merge.h"

#include <glib.h>

/* The sources are a binary heap, earliest first. */
static void sift_down(struct merge_source *heap, size_t count, size_t parent)
{
    for (size_t child = 2 * parent + 1; child < count; child = 2 * parent + 1) {
        if (child + 1 < count && heap[child + 1].next_ns < heap[child].next_ns)
            child++;
        if (heap[parent].next_ns <= heap[child].next_ns)
            return;
        struct merge_source swapped = heap[parent];
        heap[parent] = heap[child];
        heap[child] = swapped;
        parent = child;
    }
}

void merge_until(struct merge_source *sources, size_t count, uint64_t watermark_ns)
{
    for (size_t i = 0; i < count; i++)
        sources[i].next_ns = sources[i].consume(sources[i].context, 0);
    for (size_t i = count / 2; i-- > 0;)
        sift_down(sources, count, i);

    while (count > 0 && sources[0].next_ns <= watermark_ns) {
        uint64_t limit_ns = watermark_ns;
        for (size_t rival = 1; rival < MIN(count, 3); rival++)
            limit_ns = MIN(limit_ns, sources[rival].next_ns);
        sources[0].next_ns = sources[0].consume(sources[0].context, limit_ns);
        sift_down(sources, count, 0);
    }
}
