#include "model/profile.h"

#include "base/error.h"
#include "model/activity.h"
#include "model/bookmarks.h"
#include "model/cpus.h"
#include "model/objects.h"
#include "model/pools.h"
#include "model/spots.h"
#include "model/stacks.h"
#include "model/static_libc.h"
#include "model/tally.h"
#include "model/weights.h"

static struct profile *create_profile(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    code_init(&profile->code);
    listings_init(&profile->listings);
    accesses_init(&profile->accesses);
    profile->notes = g_ptr_array_new();
    profile->threads = g_ptr_array_new_with_free_func(g_free);
    profile->pools = g_ptr_array_new_with_free_func(g_free);
    profile->objects = g_ptr_array_new_with_free_func(g_free);
    profile->data_names = g_array_new(false, false, sizeof(struct data_name_record));
    profile->calls = g_array_new(false, true, sizeof(struct call));
    profile->marks = g_array_new(false, false, sizeof(struct mark_record));
    profile->topology = g_array_new(false, false, sizeof(struct cpu_record));
    profile->busy_ns = g_array_new(false, true, sizeof(uint64_t));
    profile->usages = g_array_new(false, true, sizeof(struct usage));
    profile->samples = g_array_new(false, true, sizeof(struct sample));
    profile->waits = g_array_new(false, true, sizeof(struct wait));
    return profile;
}

void profile_destroy(struct profile *profile)
{
    code_deinit(&profile->code);
    steps_deinit(&profile->steps);
    listings_deinit(&profile->listings);
    accesses_deinit(&profile->accesses);
    g_clear_pointer(&profile->bookmarks, bookmarks_destroy);
    g_ptr_array_unref(profile->notes);
    g_ptr_array_unref(profile->threads);
    g_ptr_array_unref(profile->pools);
    g_ptr_array_unref(profile->objects);
    g_array_unref(profile->data_names);
    g_array_unref(profile->calls);
    g_array_unref(profile->marks);
    g_array_unref(profile->topology);
    g_array_unref(profile->busy_ns);
    g_array_unref(profile->usages);
    g_array_unref(profile->samples);
    g_array_unref(profile->waits);
    g_free(profile);
}

struct object *profile_add_object(struct profile *profile)
{
    struct object *object = g_new0(struct object, 1);
    g_ptr_array_add(profile->objects, object);
    object->id = profile->objects->len;
    return object;
}

static void read_run(struct profile *profile, const struct run_record *record)
{
    struct run_record *run = &profile->run;
    *run = *record;
    const char **texts[] = {&run->program,      &run->command,   &run->host,        &run->kernel,
                            &run->architecture, &run->collector, &run->weft_version};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = code_intern(&profile->code, *texts[i]);
}

static void read_note(struct profile *profile, const struct note_record *record)
{
    const char *text = code_intern(&profile->code, record->text);
    if (!g_ptr_array_find(profile->notes, text, NULL))
        g_ptr_array_add(profile->notes, (void *)text);
}

static void read_data_name(struct profile *profile, struct data_name_record record)
{
    record.name = code_intern(&profile->code, record.name);
    record.type = code_intern(&profile->code, record.type);
    g_array_append_val(profile->data_names, record);
}

static void read_region(struct profile *profile, struct region_record record)
{
    record.file_name = code_intern(&profile->code, record.file_name);
    record.stack = code_recorded_stack(&profile->code, record.stack);
    g_array_append_val(profile->accesses.regions, record);
}

static void read_mark(struct profile *profile, struct mark_record mark,
                      const struct profile_options *options)
{
    if (mark.time_ns < options->from_ns || mark.time_ns >= options->to_ns)
        return;
    GArray *marks = profile->marks;
    struct mark_record *last =
        marks->len ? &g_array_index(marks, struct mark_record, marks->len - 1) : NULL;
    mark.name = code_intern(&profile->code, mark.name);
    if (last && last->paused_ns && mark.paused_ns && last->time_ns == mark.time_ns)
        last->paused_ns += mark.paused_ns;
    else
        g_array_append_val(marks, mark);
}

/* A row counts in proportion to how much of its period does. */
static void read_load(struct profile *profile, const struct load_record *record,
                      const struct profile_options *options)
{
    struct load_record *sum = &profile->load;
    uint64_t begin_ns = MAX(sum->time_ns, options->from_ns);
    uint64_t end_ns = MIN(record->time_ns, options->to_ns);
    double share = begin_ns < end_ns
                       ? (double)(end_ns - begin_ns) / (double)(record->time_ns - sum->time_ns)
                       : 0;
    sum->time_ns = record->time_ns;
    sum->watched_ns += (uint64_t)(share * (double)record->watched_ns);
    sum->idle_ns += (uint64_t)(share * (double)record->idle_ns);
    sum->throttled_ns += (uint64_t)(share * (double)record->throttled_ns);
    if (share > 0 && record->quota_millicpus)
        sum->quota_millicpus = MIN(sum->quota_millicpus ?: UINT32_MAX, record->quota_millicpus);
}

/* Takes the rows that are about the recording as a whole. */
static void read_facts(struct profile *profile, const struct recording_chunk *chunk,
                       const struct profile_options *options)
{
    for (size_t i = 0; i < chunk->row_count; i++) {
        if (chunk->table == TABLE_NOTES) {
            read_note(profile, (const struct note_record *)chunk->rows + i);
        } else if (chunk->table == TABLE_DATA_NAMES) {
            read_data_name(profile, ((const struct data_name_record *)chunk->rows)[i]);
        } else if (chunk->table == TABLE_REGIONS) {
            read_region(profile, ((const struct region_record *)chunk->rows)[i]);
        } else if (chunk->table == TABLE_LOAD) {
            read_load(profile, (const struct load_record *)chunk->rows + i, options);
        } else if (chunk->table == TABLE_MARKS) {
            read_mark(profile, ((const struct mark_record *)chunk->rows)[i], options);
        } else if (chunk->table == TABLE_CPUS) {
            g_array_append_val(profile->topology, ((const struct cpu_record *)chunk->rows)[i]);
        } else if (chunk->table == TABLE_PROGRESS) {
            const struct progress_record *progress =
                (const struct progress_record *)chunk->rows + i;
            profile->recorded_to_ns = MAX(profile->recorded_to_ns, progress->time_ns);
        } else if (chunk->table == TABLE_DROPPED) {
            profile->dropped_ns = ((const struct dropped_record *)chunk->rows)[i].time_ns;
        } else if (chunk->table == TABLE_END) {
            profile->has_end = true;
            profile->end = ((const struct end_record *)chunk->rows)[i];
        } else {
            return;
        }
    }
}

static bool read_chunks(struct profile *profile, struct recording_reader *reader,
                        const struct profile_options *options, GError **error)
{
    struct recording_chunk chunk;
    if (!recording_reader_next(reader, &chunk, error))
        return false;
    if (chunk.row_count == 0)
        return error_set(error, "the recording ends before its first record");
    read_run(profile, chunk.rows);

    struct tally *tally = tally_create(profile, options, reader);
    bool is_readable;
    while ((is_readable = recording_reader_next(reader, &chunk, error)) && chunk.row_count) {
        code_read(&profile->code, &chunk);
        if (options->keeps_listings)
            listings_read(&profile->listings, &profile->code, &chunk);
        tally_read(tally, &chunk);
        read_facts(profile, &chunk, options);
        if (options->on_progress)
            options->on_progress(options->context, recording_reader_progress(reader));
    }
    profile->recorded_to_ns = MAX(profile->recorded_to_ns, profile->end.time_ns);
    tally_finish(tally);
    tally_destroy(tally);
    return is_readable;
}

static void label_unnamed_functions(struct profile *profile)
{
    /* CPU time decides; a wait counts as a nanosecond, for functions that were never sampled. */
    g_autofree uint64_t *weights = g_new0(uint64_t, profile->code.stacks->len);
    for (uint32_t i = 0; i < profile->samples->len; i++)
        weights[profile_sample(profile, i)->stack] += profile_sample(profile, i)->cpu_ns;
    for (uint32_t i = 0; i < profile->waits->len; i++)
        weights[profile_wait(profile, i)->stack] += profile_wait(profile, i)->count;
    stack_label_unnamed(&profile->code, weights);
}

struct profile *profile_load(const char *path, const struct profile_options *options,
                             GError **error)
{
    struct recording_reader *reader = recording_reader_create(path, error);
    if (!reader)
        return NULL;
    struct profile *profile = create_profile();
    bool is_read = read_chunks(profile, reader, options, error);
    recording_reader_destroy(reader);
    if (!is_read) {
        profile_destroy(profile);
        return NULL;
    }
    profile->from_ns = CLAMP(options->from_ns, profile->recorded_from_ns, profile->recorded_to_ns);
    profile->to_ns = CLAMP(options->to_ns, profile->from_ns, profile->recorded_to_ns);
    code_finish(&profile->code);
    label_unnamed_functions(profile);
    pools_assign(profile);
    weights_scale(profile, options->likeness);
    profile->cpus = cpus_count(profile);
    cpus_place_usages(profile);
    static_libc_mark(profile);
    activity_assign(profile);
    objects_assign(profile);
    spots_assign(profile);
    return profile;
}
