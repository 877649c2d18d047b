/* Findings about contended cache lines, and about memory that no cache holds. */
#include <inttypes.h>

#include "analysis/explain.h"
#include "base/text.h"
#include "model/spots.h"
#include "model/stacks.h"

enum {
    PARTIES_SHOWN = 4
};

/* The accesses to one field from one line of source. */
struct party {
    const struct frame *frame;
    const struct access_sum *example;
    const struct region_record *block; /* may be NULL */
    bool writes;
    double lost_ns;
    uint32_t thread_count;
};

static int compare_parties(const void *first_pointer, const void *second_pointer)
{
    const struct party *first = first_pointer;
    const struct party *second = second_pointer;
    return (first->lost_ns < second->lost_ns) - (first->lost_ns > second->lost_ns);
}

static bool takes_part(const struct account *account, const struct spot *spot, uint32_t index)
{
    const struct accesses *accesses = &account->profile->accesses;
    const struct spot *own = spot->address ? accesses_line(accesses, accesses_sum(accesses, index))
                                           : account->stall_costs[index].spot;
    return own == spot || (own && !spot->address && !own->address && own->family == spot->family);
}

static GArray *gather_parties(const struct account *account, const struct spot *spot)
{
    const struct profile *profile = account->profile;
    GArray *parties = g_array_new(false, true, sizeof(struct party));
    struct pair_map numbers = {0};
    struct pair_map threads = {0};
    for (uint32_t i = 0; i < profile->accesses.sums->len; i++) {
        const struct access_sum *sum = accesses_sum(&profile->accesses, i);
        if (!takes_part(account, spot, i))
            continue;
        const struct frame *frame = stack_user_frame(&profile->code, sum->stack);
        uint64_t place = frame ? (uint64_t)frame->function->id << 32 | frame->line : UINT64_MAX;
        uint32_t number =
            pair_map_number(&numbers, place, spot->address ? sum->address % CACHE_LINE_BYTES : 0);
        g_array_set_size(parties, numbers.count);
        struct party *party = &g_array_index(parties, struct party, number - 1);
        party->frame = frame;
        party->example = party->example && spots_field(party->example) ? party->example : sum;
        party->block = party->block ?: sum->block;
        party->writes |= sum->flags & ACCESS_WRITES;
        party->lost_ns += account->stall_costs[i].lost_ns;
        size_t known_count = threads.count;
        party->thread_count +=
            pair_map_number(&threads, number, profile_usage(profile, sum->usage)->thread->id) >
            known_count;
    }
    pair_map_deinit(&numbers);
    pair_map_deinit(&threads);
    g_array_sort(parties, compare_parties);
    return parties;
}

static void add_party(struct finding *finding, const struct party *party, const struct spot *spot,
                      double whole_ns)
{
    const char *role = party->writes ? "writes" : "reads";
    g_autofree char *threads = text_counted(party->thread_count, "thread", NULL);
    const char *field = spots_field(party->example);
    if (spot->address)
        finding_add_evidence(finding, role, party->frame, "%s%sat byte %u, %s", field ?: "",
                             field ? " " : "",
                             (unsigned)(party->example->address % CACHE_LINE_BYTES), threads);
    else
        finding_add_evidence(finding, role, party->frame, "%.0f%% of that time, %s",
                             100 * party->lost_ns / whole_ns, threads);
}

/* A writer that never stalls comes last, but is the other half of the story. */
static void add_parties(struct finding *finding, const GArray *parties, const struct spot *spot)
{
    bool shows_writer = !spot->address;
    for (uint32_t i = 0, count = 0; i < parties->len && count < PARTIES_SHOWN; i++) {
        const struct party *party = &g_array_index(parties, struct party, i);
        shows_writer |= party->writes;
        if (!shows_writer && count + 1 == PARTIES_SHOWN)
            continue;
        add_party(finding, party, spot, finding->lost_ns);
        count++;
    }
}

/* Two small blocks from different places may lie in one line. */
static void add_allocations(struct finding *finding, const GArray *parties, const struct code *code)
{
    g_autoptr(GPtrArray) makers = g_ptr_array_new();
    for (uint32_t i = 0; i < MIN(parties->len, PARTIES_SHOWN); i++) {
        const struct region_record *block = g_array_index(parties, struct party, i).block;
        const struct frame *maker = block ? stack_user_frame(code, block->stack) : NULL;
        if (!maker || g_ptr_array_find(makers, maker, NULL))
            continue;
        g_ptr_array_add(makers, (void *)maker);
        finding_add_evidence(finding, "allocates", maker, "a block of %" PRIu64 " bytes",
                             block->size);
    }
}

/* Objects that fill whole lines share one only if they do not begin where lines do. */
static const struct data_name_record *find_misaligned(const struct profile *profile,
                                                      const struct spot *line)
{
    const struct accesses *accesses = &profile->accesses;
    uint64_t first_start = 0;
    for (uint32_t i = 0; i < accesses->sums->len; i++) {
        const struct access_sum *sum = accesses_sum(accesses, i);
        const struct data_name_record *name = sum->name;
        if (accesses_line(accesses, sum) != line || !name || !name->owner_size ||
            name->owner_size % CACHE_LINE_BYTES != 0)
            continue;
        uint64_t start = sum->address - name->owner_offset;
        if (first_start && MAX(start, first_start) - MIN(start, first_start) == name->owner_size)
            return name;
        first_start = start;
    }
    return NULL;
}

char *explain_fix(const struct account *account, const struct spot *spot)
{
    enum cause cause = account->spot_verdicts[spot->id].cause;
    if (cause == CAUSE_MEMORY_STALL)
        return g_strdup("Keep what is used together side by side, make it smaller, or prefetch: "
                        "work on several elements at once. Huge pages help too.");
    if (account->spot_verdicts[spot->id].is_mixed)
        return g_strdup(
            "It is shared both ways. Shard what several threads write, and pad or align "
            "it, so that other fields are not on its line.");
    if (cause == CAUSE_TRUE_SHARING)
        return g_strdup("Shard it: give each thread a copy on a line of its own, and combine them "
                        "when they are read. Or write it less often.");
    const struct data_name_record *name = find_misaligned(account->profile, spot);
    if (name)
        return g_strdup_printf("Align them: each has %" PRIu64
                               " bytes, but begins at byte %u of a line. Use alignas(%d), and "
                               "aligned_alloc for memory on the heap.",
                               name->owner_size,
                               (unsigned)((name->address - name->owner_offset) % CACHE_LINE_BYTES),
                               CACHE_LINE_BYTES);
    return g_strdup_printf("Pad or align what each thread writes, so that it has a line to itself: "
                           "alignas(%d), and aligned_alloc for memory on the heap.",
                           CACHE_LINE_BYTES);
}

void explain_memory(struct finding *finding, const struct account *account, const struct spot *spot)
{
    g_autoptr(GArray) parties = gather_parties(account, spot);
    add_parties(finding, parties, spot);
    add_allocations(finding, parties, &account->profile->code);
    finding->frame = g_array_index(parties, struct party, 0).frame;
    finding->object = spot->label;
    finding->advice = explain_fix(account, spot);

    g_autofree char *cpus = explain_cpus(account, finding->lost_ns);
    g_autofree char *object =
        spot->is_named ? g_strdup_printf("`%s`", spot->label) : g_strdup(spot->label);
    g_autofree char *span = g_format_size(spot->span);
    if (finding->cause == CAUSE_MEMORY_STALL)
        finding->title = g_strdup_printf("Cache misses on %s, spread over %s, stall up to %s.",
                                         object, span, cpus);
    else
        finding->title =
            g_strdup_printf("%s sharing of %s stalls up to %s.",
                            finding->cause == CAUSE_TRUE_SHARING ? "True" : "False", object, cpus);
}
