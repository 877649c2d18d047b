#include "ingest/found_names.h"

#include <inttypes.h>

/* What a collector sends just as a segment ends is looked into in that one, and may be waited on
 * from the next. */
#define SEGMENTS_REMEMBERED 2

struct found_name {
    struct data_name_record row;
    uint32_t segment; /* that had it last */
};

static void found_name_destroy(void *pointer)
{
    struct found_name *found = pointer;
    g_free((char *)found->row.name);
    g_free((char *)found->row.type);
    g_free(found);
}

void found_names_init(struct found_names *names)
{
    *names = (struct found_names){
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, found_name_destroy)};
}

void found_names_deinit(struct found_names *names)
{
    g_hash_table_unref(names->rows);
}

static char *key_of(const struct data_request *request)
{
    return g_strdup_printf("%x %" PRIx64 " %" PRIx64, request->process, request->address,
                           request->stack_fingerprint);
}

void found_names_remember(struct found_names *names, const struct data_request *request,
                          const struct data_name_record *row)
{
    struct found_name found = {*row, names->segment};
    found.row.name = g_strdup(row->name);
    found.row.type = g_strdup(row->type);
    g_hash_table_insert(names->rows, key_of(request), g_memdup2(&found, sizeof found));
}

const struct data_name_record *found_names_repeat(struct found_names *names,
                                                  const struct data_request *request)
{
    g_autofree char *key = key_of(request);
    struct found_name *found = g_hash_table_lookup(names->rows, key);
    if (!found || found->row.source == NAME_NONE || found->segment == names->segment)
        return NULL;
    found->segment = names->segment;
    found->row.time_ns = request->time_ns;
    return &found->row;
}

static gboolean is_stale(void *key G_GNUC_UNUSED, void *found, void *names)
{
    return ((const struct found_names *)names)->segment - ((struct found_name *)found)->segment >
           SEGMENTS_REMEMBERED;
}

void found_names_start_segment(struct found_names *names)
{
    names->segment++;
    g_hash_table_foreach_remove(names->rows, is_stale, names);
}
