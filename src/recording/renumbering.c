#include "recording/renumbering.h"

#include <glib.h>

#include "recording/schema.h"

enum {
    PROCESSES = TABLE_LIMIT /* which have ids but no table */
};

enum role {
    ROLE_TIME,
    ROLE_NEW_ID,
    ROLE_REPEATED_ID, /* is new the first time */
    ROLE_REFERENCE,
    ROLE_LOOSE_REFERENCE, /* may be to something that ended in the time that was dropped */
};

struct field {
    uint8_t table;  /* enum table */
    uint8_t offset; /* in its row */
    uint8_t role;   /* enum role */
    uint8_t target; /* the table that the id is of */
};

#define FIELD(table, record, name, role, target)                                                   \
    {                                                                                              \
        TABLE_##table, offsetof(struct record##_record, name), ROLE_##role, target                 \
    }

/* Every time and id of the format. */
static const struct field fields[] = {
    FIELD(SEGMENT, segment, time_ns, TIME, 0),
    FIELD(MODULES, module, id, REPEATED_ID, TABLE_MODULES),
    FIELD(LOCATIONS, location, id, NEW_ID, TABLE_LOCATIONS),
    FIELD(LOCATIONS, location, module, REFERENCE, TABLE_MODULES),
    FIELD(STACKS, stack, id, NEW_ID, TABLE_STACKS),
    FIELD(STACKS, stack, caller, REFERENCE, TABLE_STACKS),
    FIELD(STACKS, stack, location, REFERENCE, TABLE_LOCATIONS),
    FIELD(CALLS, call, id, NEW_ID, TABLE_CALLS),
    FIELD(THREADS, thread, id, REPEATED_ID, TABLE_THREADS),
    FIELD(THREADS, thread, process, REPEATED_ID, PROCESSES),
    FIELD(THREADS, thread, stack, REFERENCE, TABLE_STACKS),
    FIELD(THREADS, thread, kernel_stack, REFERENCE, TABLE_STACKS),
    FIELD(THREADS, thread, call, REFERENCE, TABLE_CALLS),
    FIELD(THREADS, thread, owner, LOOSE_REFERENCE, TABLE_THREADS),
    FIELD(THREADS, thread, creation_stack, REFERENCE, TABLE_STACKS),
    FIELD(EVENTS, event, time_ns, TIME, 0),
    FIELD(EVENTS, event, thread, REFERENCE, TABLE_THREADS),
    FIELD(EVENTS, event, other, REFERENCE, TABLE_THREADS),
    FIELD(EVENTS, event, stack, REFERENCE, TABLE_STACKS),
    FIELD(EVENTS, event, kernel_stack, REFERENCE, TABLE_STACKS),
    FIELD(EVENTS, event, call, REFERENCE, TABLE_CALLS),
    FIELD(EVENTS, event, owner, LOOSE_REFERENCE, TABLE_THREADS),
    FIELD(FUNCTIONS, function, id, NEW_ID, TABLE_FUNCTIONS),
    FIELD(FUNCTIONS, function, module, REFERENCE, TABLE_MODULES),
    FIELD(SYMBOLS, symbol, location, REFERENCE, TABLE_LOCATIONS),
    FIELD(SYMBOLS, symbol, function, REFERENCE, TABLE_FUNCTIONS),
    FIELD(CODE, code, function, REFERENCE, TABLE_FUNCTIONS),
    FIELD(LINES, line, function, REFERENCE, TABLE_FUNCTIONS),
    FIELD(PROGRESS, progress, time_ns, TIME, 0),
    FIELD(END, end, time_ns, TIME, 0),
    FIELD(DATA_NAMES, data_name, time_ns, TIME, 0),
    FIELD(DATA_NAMES, data_name, process, LOOSE_REFERENCE, PROCESSES),
    FIELD(DATA_NAMES, data_name, module, REFERENCE, TABLE_MODULES),
    FIELD(REGIONS, region, time_ns, TIME, 0),
    FIELD(REGIONS, region, process, LOOSE_REFERENCE, PROCESSES),
    FIELD(REGIONS, region, stack, REFERENCE, TABLE_STACKS),
    FIELD(LOAD, load, time_ns, TIME, 0),
    FIELD(MARKS, mark, time_ns, TIME, 0),
};

void renumbering_deinit(struct renumbering *renumbering)
{
    pair_map_deinit(&renumbering->ids);
}

static uint32_t renumber(struct renumbering *renumbering, const struct field *field, uint32_t id)
{
    uint32_t first_id = field->target == TABLE_STACKS ? STACK_FIRST_ID : 1;
    if (id < first_id)
        return id;
    uint32_t number = (uint32_t)pair_map_get(&renumbering->ids, field->target, id);
    if (field->role == ROLE_NEW_ID || (field->role == ROLE_REPEATED_ID && !number)) {
        number = first_id + renumbering->counts[field->target]++;
        pair_map_set(&renumbering->ids, field->target, id, number);
    }
    return number || field->role == ROLE_LOOSE_REFERENCE ? number : UINT32_MAX;
}

static void change(struct renumbering *renumbering, const struct field *field, void *value)
{
    if (field->role == ROLE_TIME)
        *(uint64_t *)value -= MIN(*(uint64_t *)value, renumbering->dropped_ns);
    else
        *(uint32_t *)value = renumber(renumbering, field, *(uint32_t *)value);
}

void renumbering_apply(struct renumbering *renumbering, enum table table, void *rows, size_t count)
{
    if (table == TABLE_DROPPED)
        renumbering->dropped_ns = ((const struct dropped_record *)rows)->time_ns;
    if (renumbering->dropped_ns == 0)
        return;
    size_t row_size = table_schemas[table].row_size;
    for (const struct field *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        for (size_t row = 0; field->table == table && row < count; row++)
            change(renumbering, field, (char *)rows + row * row_size + field->offset);
    }
}
