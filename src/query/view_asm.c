/* A function's instructions, with their cost. A call's total includes what it calls. An inlined
 * function has no code of its own, so it is shown by that of the functions that hold it. */
#include <inttypes.h>

#include "query/focus.h"
#include "symbols/disassembly.h"

/* A place in the code of a function that holds the chosen one. */
struct place {
    const struct function *host;
    uint64_t address;
    const char *callee; /* an imported function, or NULL */
    struct focus_cost cost;
};

struct listing {
    const struct run *run;
    const struct section *section;
    GArray *places;
    struct pair_map indexes; /* of a location: an index into `places`, plus one */

    /* While one stretch is decoded. */
    const struct stretch *stretch;
    GArray *line_starts;
    uint32_t next_line_start;
    uint32_t next_place;
};

/* The function whose machine code the frame is in. */
static const struct function *host_of(const struct code *code, const struct frame *frame)
{
    const struct location *location = code_location(code, frame->location);
    return code_frame(code, location->first_frame + location->frame_count - 1)->function;
}

static void weigh_places(void *context, const struct visit *visit)
{
    struct listing *listing = context;
    const struct code *code = &listing->run->profile->code;
    for (uint32_t depth = 0; depth < visit->frame_count; depth++) {
        const struct frame *frame = visit->frames[depth];
        if (frame->function != listing->section->function)
            continue;
        uint64_t index = pair_map_get(&listing->indexes, frame->location, 0);
        if (!index) {
            const struct location *location = code_location(code, frame->location);
            struct place place = {host_of(code, frame), location->address, location->callee};
            g_array_append_val(listing->places, place);
            index = listing->places->len;
            pair_map_set(&listing->indexes, frame->location, 0, index);
        }
        /* An instruction is its own even when it came from a function inlined into this one. */
        bool is_self = depth < code_location(code, frame->location)->frame_count &&
                       visit->frames[0]->location == frame->location;
        focus_cost_add(&g_array_index(listing->places, struct place, index - 1).cost, visit,
                       is_self);
    }
}

static int compare_addresses(uint64_t first, uint64_t second)
{
    return (first > second) - (first < second);
}

static int compare_places(const void *first, const void *second)
{
    return compare_addresses(((const struct place *)first)->address,
                             ((const struct place *)second)->address);
}

static int compare_line_starts(const void *first, const void *second)
{
    return compare_addresses(((const struct line_start *)first)->address,
                             ((const struct line_start *)second)->address);
}

static bool holds(const struct stretch *stretch, uint64_t address)
{
    return address - stretch->address < stretch->size;
}

static char *describe_instruction(const struct listing *listing,
                                  const struct instruction *instruction, const char *callee)
{
    if (callee)
        return g_strdup_printf("%s <%s>", instruction->text, callee);
    uint64_t target = instruction->target_address;
    const GArray *stretches = listing->run->profile->listings.stretches;
    bool leaves = target && !holds(listing->stretch, target);
    for (uint32_t i = 0; leaves && i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        if (stretch->function->module != listing->stretch->function->module ||
            !holds(stretch, target))
            continue;
        if (target == stretch->address)
            return g_strdup_printf("%s <%s>", instruction->text, stretch->function->plain);
        return g_strdup_printf("%s <%s+0x%" PRIx64 ">", instruction->text, stretch->function->plain,
                               target - stretch->address);
    }
    return g_strdup(instruction->text);
}

/* Adds up the places that lie in the instruction. */
static struct place take_places(struct listing *listing, const struct instruction *instruction)
{
    struct place sum = {0};
    for (; listing->next_place < listing->places->len; listing->next_place++) {
        const struct place *place =
            &g_array_index(listing->places, struct place, listing->next_place);
        if (place->address >= instruction->address + instruction->size)
            break;
        if (place->address < instruction->address || place->host != listing->stretch->function)
            continue;
        sum.callee = sum.callee ?: place->callee;
        sum.cost.self_ns += place->cost.self_ns;
        sum.cost.total_ns += place->cost.total_ns;
        sum.cost.wait_ns += place->cost.wait_ns;
    }
    return sum;
}

static void add_instruction(void *context, const struct instruction *instruction)
{
    struct listing *listing = context;
    struct result_table *table = listing->run->table;
    struct place place = take_places(listing, instruction);
    uint32_t row = focus_add_row(listing->run, listing->section, &place.cost);
    table_set_function(table, row, COLUMN_FUNCTION, listing->stretch->function);
    table_set_number(table, row, COLUMN_ADDRESS, instruction->address);
    table_set_text(table, row, COLUMN_INSTRUCTION,
                   table_own(table, describe_instruction(listing, instruction, place.callee)));

    const struct line_start *starts = (const struct line_start *)listing->line_starts->data;
    while (listing->next_line_start < listing->line_starts->len &&
           starts[listing->next_line_start].address <= instruction->address)
        listing->next_line_start++;
    if (listing->next_line_start) {
        const struct line_start *start = &starts[listing->next_line_start - 1];
        table_set_source(table, row, COLUMN_FILE, start->file, start->line);
    }
}

static bool add_stretch(struct listing *listing, const struct stretch *stretch, GError **error)
{
    const struct profile *profile = listing->run->profile;
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(struct line_start));
    for (uint32_t i = 0; i < profile->listings.line_starts->len; i++) {
        struct line_start start =
            g_array_index(profile->listings.line_starts, struct line_start, i);
        if (start.function == stretch->function && holds(stretch, start.address))
            g_array_append_val(starts, start);
    }
    g_array_sort(starts, compare_line_starts);
    listing->stretch = stretch;
    listing->line_starts = starts;
    listing->next_line_start = 0;
    listing->next_place = 0;
    return disassemble(profile->run.architecture, stretch->code, stretch->size, stretch->address,
                       add_instruction, listing, error);
}

static bool has_place(const GArray *places, const struct stretch *stretch)
{
    for (uint32_t i = 0; i < places->len; i++) {
        const struct place *place = &g_array_index(places, struct place, i);
        if (place->host == stretch->function && holds(stretch, place->address))
            return true;
    }
    return false;
}

static bool add_function(const struct run *run, const struct section *section, GError **error)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    struct listing listing = {run, section, places};
    focus_visit(run, weigh_places, &listing);
    pair_map_deinit(&listing.indexes);
    g_array_sort(places, compare_places);

    const struct function *function = section->function;
    const GArray *stretches = run->profile->listings.stretches;
    for (uint32_t i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        if (!stretch->code || !has_place(places, stretch))
            continue;
        if (stretch->function != function) {
            table_add_note(run->table,
                           "%s is inlined: the code is that of the functions that hold it, "
                           "the costs are its own.",
                           function->plain);
        }
        if (!add_stretch(&listing, stretch, error))
            return false;
    }
    if (!listing.stretch) {
        table_add_note(run->table,
                       "The recording has no machine code of %s: it keeps only that of user "
                       "functions in which a sample fell.",
                       function->label);
    }
    return true;
}

static bool has_code(const struct run *run, const struct frame *frame)
{
    return listings_have_code(&run->profile->listings, host_of(&run->profile->code, frame));
}

static bool fill_asm(const struct run *run, GError **error)
{
    g_autoptr(GPtrArray) sections = focus_choose(run, has_code, "machine code", error);
    for (uint32_t i = 0; sections && i < sections->len; i++) {
        if (!add_function(run, g_ptr_array_index(sections, i), error))
            return false;
    }
    return sections != NULL;
}

const struct view asm_view = {
    .name = "asm",
    .help = "each instruction of that function, with its cost",
    .filter_domains = DOMAIN_CODE | DOMAIN_THREAD,
    .needs = NEEDS_LISTINGS | NEEDS_FOCUS,
    .figures = COLUMN_LIST(COLUMN_SELF, COLUMN_TOTAL, COLUMN_WAIT, COLUMN_TOTAL_SHARE),
    .details =
        COLUMN_LIST(COLUMN_FUNCTION, COLUMN_ADDRESS, COLUMN_INSTRUCTION, COLUMN_FILE, COLUMN_LINE),
    .text_figures = COLUMN_LIST(COLUMN_SELF, COLUMN_TOTAL, COLUMN_TOTAL_SHARE, COLUMN_WAIT),
    .text_details = COLUMN_LIST(COLUMN_ADDRESS, COLUMN_INSTRUCTION, COLUMN_FILE, COLUMN_LINE),
    .spare_columns = COLUMN_LIST(COLUMN_TOTAL_SHARE, COLUMN_FILE),
    .text_limit = UINT32_MAX,
    .fill = fill_asm,
};
