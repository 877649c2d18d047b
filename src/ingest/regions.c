#include "ingest/regions.h"

#include "base/units.h"
#include "ingest/allocations.h"

/* The kernel reports only mappings of code. Reading the others may take this part of the time. */
#define REREAD_DIVISOR 500
#define NO_ORIGIN UINT64_MAX

static void clear_region(void *region)
{
    g_free((char *)((struct region_record *)region)->file_name);
}

static void add_if_shared(void *regions, const struct listed_mapping *mapping)
{
    const struct mapping_report *report = &mapping->report;
    if (!mapping->is_shared)
        return;
    struct region_record region = {.kind = REGION_SHARED,
                                   .address = report->address,
                                   .size = report->size,
                                   .file_name = g_strdup(report->path),
                                   .device = mapping->device,
                                   .file_number = report->inode,
                                   .file_offset = report->file_offset};
    g_array_append_val((GArray *)regions, region);
}

static const GArray *shared_regions(const struct ingest *ingest, struct process *process)
{
    if (process->shared_regions && ingest->now_ns < process->regions_due_ns)
        return process->shared_regions;
    g_clear_pointer(&process->shared_regions, g_array_unref);
    process->shared_regions = g_array_new(false, false, sizeof(struct region_record));
    g_array_set_clear_func(process->shared_regions, clear_region);
    uint64_t begin_ns = own_cpu_time_ns();
    const struct thread *youngest = process->threads.tail->data;
    mappings_list(youngest->tid, add_if_shared, process->shared_regions);
    process->regions_due_ns = ingest->now_ns + (own_cpu_time_ns() - begin_ns) * REREAD_DIVISOR;
    return process->shared_regions;
}

static const struct region_record *find_shared(const struct ingest *ingest, struct process *process,
                                               uint64_t address)
{
    const GArray *regions = ingest->process_count > 1 ? shared_regions(ingest, process) : NULL;
    for (guint i = 0; regions && i < regions->len; i++) {
        const struct region_record *region = &g_array_index(regions, struct region_record, i);
        if (address - region->address < region->size)
            return region;
    }
    return NULL;
}

static void write_row(struct ingest *ingest, const struct process *process,
                      struct region_record row)
{
    row.time_ns = ingest_time(ingest);
    row.process = process->id;
    recording_batch_add(ingest->batch, TABLE_REGIONS, &row);
}

/* A number for the file and the place in it. `shared` may be NULL. */
static uint64_t origin_of(const struct region_record *shared)
{
    return shared ? (shared->file_number << 40 ^ (shared->file_offset - shared->address)) | 1
                  : NO_ORIGIN;
}

/* Where a mapping with a row has gone, a row without a file says so. */
static void declare_shared(struct ingest *ingest, struct process *process, uint64_t address)
{
    const struct region_record *shared = find_shared(ingest, process, address);
    struct pair_map *declared = &ingest->dictionary.current.regions;
    struct region_record line = {.kind = REGION_SHARED,
                                 .address = address - address % CACHE_LINE_BYTES,
                                 .size = CACHE_LINE_BYTES};
    if ((pair_map_get(declared, process->id, line.address) ?: NO_ORIGIN) == origin_of(shared))
        return;
    pair_map_set(declared, process->id, line.address, origin_of(shared));
    write_row(ingest, process, shared ? *shared : line);
}

/* Whether the last row for `address` in this segment says something else. */
static bool is_news(struct ingest *ingest, const struct process *process, uint64_t address,
                    uint64_t allocated_ns)
{
    struct pair_map *declared = &ingest->dictionary.current.blocks;
    if (pair_map_get(declared, process->id, address) == allocated_ns)
        return false;
    pair_map_set(declared, process->id, address, allocated_ns);
    return true;
}

/* Where a block with a row has gone, a row without a stack keeps its site from what comes next. */
static void declare_block(struct ingest *ingest, struct process *process, uint64_t address)
{
    if (!process->declared_blocks)
        process->declared_blocks = heap_create();
    const struct heap_block *block = allocations_find(ingest, process, address);
    if ((!block && !heap_find(process->declared_blocks, address)) ||
        !is_news(ingest, process, address, block ? block->allocated_ns : UINT64_MAX))
        return;
    struct region_record row = {.kind = REGION_BLOCK, .address = address, .size = 1};
    if (block) {
        heap_add(process->declared_blocks, block);
        row.address = block->address;
        row.size = block->size;
        row.stack = dictionary_copy_stack(&ingest->dictionary,
                                          allocations_sites(ingest->allocations), block->site);
    }
    write_row(ingest, process, row);
}

void regions_declare(struct ingest *ingest, struct process *process, uint64_t address)
{
    declare_shared(ingest, process, address);
    if (ingest->allocations)
        declare_block(ingest, process, address);
}

uint64_t regions_origin(struct ingest *ingest, struct process *process, uint64_t address)
{
    const struct heap_block *block =
        ingest->allocations ? allocations_find(ingest, process, address) : NULL;
    return block ? 2 * ((uint64_t)block->site + 1)
                 : origin_of(find_shared(ingest, process, address));
}

uint64_t regions_translate(struct ingest *ingest, struct process *process, uint64_t address,
                           struct process *other)
{
    if (other == process)
        return address;
    const struct region_record *own = find_shared(ingest, process, address);
    const GArray *regions = own ? shared_regions(ingest, other) : NULL;
    /* Of two mappings of one file, the lower is as a rule the later. */
    for (guint i = 0; regions && i < regions->len; i++) {
        const struct region_record *region = &g_array_index(regions, struct region_record, i);
        uint64_t distance = address - own->address + own->file_offset - region->file_offset;
        if (region->device == own->device && region->file_number == own->file_number &&
            distance < region->size)
            return region->address + distance;
    }
    return 0;
}
