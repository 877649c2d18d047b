#include "symbols/dwarf/frame_variables.h"

#include "symbols/dwarf/attributes.h"
#include "symbols/dwarf/location.h"
#include "symbols/dwarf/types.h"

/* Iterator chains in Rust are inlined a hundred calls deep, with a block or two for each. */
#define MAXIMUM_SCOPE_DEPTH 1000

static const uint8_t argument_registers[] = {ARGUMENT_REGISTERS};

struct gathering {
    const struct frame *frame;
    struct unit *unit;
    GArray *variables;
    uint32_t line; /* being run in the scope whose variables are read */
};

static bool is_running(const struct gathering *gathering, Dwarf_Die *entry)
{
    int tag = dwarf_tag(entry);
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block &&
        tag != DW_TAG_try_block && tag != DW_TAG_catch_block)
        return false;
    uint64_t address = gathering->frame->state->address;
    for (struct entry_range range = {0}; unit_next_range(gathering->unit, entry, &range);) {
        if (range.start <= address && address < range.end)
            return true;
    }
    return false;
}

/* Without optimisation a variable has its place from the start of its block, and until its
 * declaration has run the place holds what earlier calls left there, such as a lock's address. In
 * Rust the block itself starts only then. */
static bool is_yet_to_be_set(Dwarf_Die *variable, uint32_t line)
{
    int declared_line = 0;
    return line != 0 && entry_language(variable) != DW_LANG_Rust &&
           dwarf_decl_line(variable, &declared_line) == 0 && (uint32_t)declared_line >= line;
}

static void add_variable(struct gathering *gathering, Dwarf_Die *entry, bool is_standard)
{
    struct frame_variable variable = {0};
    uint64_t static_address = 0;
    if ((dwarf_tag(entry) == DW_TAG_variable && is_yet_to_be_set(entry, gathering->line)) ||
        location_fixed_address(gathering->frame->units, entry, &static_address) ||
        !type_of(entry, &variable.type) ||
        !frame_evaluate(gathering->frame, entry, DW_AT_location, &variable.value))
        return;
    const char *name = dwarf_diename(entry);
    if (!is_standard && name && !g_str_has_prefix(name, "__"))
        variable.name = name;
    g_array_append_val(gathering->variables, variable);
}

static bool fits_integer_register(Dwarf_Die type)
{
    int tag = type_peel(&type);
    return is_pointer_tag(tag) || (type_is_integer(type) && type_size(type) <= sizeof(uint64_t));
}

static void add_argument(struct gathering *gathering, Dwarf_Die *call, uint8_t place,
                         Dwarf_Die type)
{
    const struct frame *frame = gathering->frame;
    Dwarf_Die argument;
    for (bool found = entry_first_child(call, &argument); found; found = entry_next(&argument)) {
        struct location location;
        uint64_t number = 0;
        if (!location_at(frame->units, &argument, DW_AT_location, 0, &location) ||
            location.operations[0].atom != place ||
            !(frame_evaluate_number(frame, &argument, DW_AT_call_value, &number) ||
              frame_evaluate_number(frame, &argument, DW_AT_GNU_call_site_value, &number)))
            continue;
        struct frame_variable variable = {.type = type, .value = value_of_word(number)};
        g_array_append_val(gathering->variables, variable);
    }
}

/* A compiler may change the parameters of a clone or of a local function, and a result that does
 * not fit a register moves them all along. */
static bool find_plain_callee(Dwarf_Die *call, Dwarf_Die *callee)
{
    *callee = *call;
    entry_follow(callee, DW_AT_call_origin);
    Dwarf_Attribute attribute;
    if (callee->addr == call->addr &&
        !dwarf_formref_die(dwarf_attr(call, DW_AT_abstract_origin, &attribute), callee))
        return false;
    Dwarf_Die result;
    return !dwarf_hasattr(callee, DW_AT_abstract_origin) && !dwarf_hasattr(callee, DW_AT_inline) &&
           dwarf_hasattr_integrate(callee, DW_AT_external) &&
           (!type_of(callee, &result) || fits_integer_register(result));
}

static void add_arguments(struct gathering *gathering, Dwarf_Die *call)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr return_address = 0;
    Dwarf_Die callee;
    if (dwarf_formaddr(dwarf_attr(call, DW_AT_call_return_pc, &attribute)
                           ?: dwarf_attr(call, DW_AT_low_pc, &attribute),
                       &return_address) != 0 ||
        return_address != gathering->frame->state->address + 1 || !find_plain_callee(call, &callee))
        return;
    size_t position = 0;
    Dwarf_Die entry;
    for (bool found = entry_first_child(&callee, &entry); found; found = entry_next(&entry)) {
        Dwarf_Die type;
        if (dwarf_tag(&entry) != DW_TAG_formal_parameter)
            continue;
        if (position == G_N_ELEMENTS(argument_registers) || !type_of(&entry, &type) ||
            !fits_integer_register(type))
            return;
        add_argument(gathering, call, DW_OP_reg0 + argument_registers[position++], type);
    }
}

static void add_scope(struct gathering *gathering, Dwarf_Die *scope, bool is_standard,
                      unsigned depth)
{
    if (dwarf_tag(scope) == DW_TAG_subprogram || dwarf_tag(scope) == DW_TAG_inlined_subroutine)
        is_standard = is_of_standard_library(gathering->frame->units, *scope);
    Dwarf_Die entry;
    bool found = depth < MAXIMUM_SCOPE_DEPTH && entry_first_child(scope, &entry);
    while (found && !is_running(gathering, &entry))
        found = entry_next(&entry);
    if (found)
        add_scope(gathering, &entry, is_standard, depth + 1);

    for (found = entry_first_child(scope, &entry); found; found = entry_next(&entry)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(gathering, &entry, is_standard);
        else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_arguments(gathering, &entry);
    }
    if (dwarf_tag(scope) == DW_TAG_inlined_subroutine)
        gathering->line = (uint32_t)entry_number(scope, DW_AT_call_line);
}

GArray *frame_variables(struct frame *frame, struct unit *unit, uint32_t line)
{
    GArray *variables = g_array_new(false, false, sizeof(struct frame_variable));
    struct gathering gathering = {frame, unit, variables, line};
    Dwarf_Die function;
    if (units_find_function(frame->units, unit, frame->state->address, &function)) {
        frame_find_base(frame, &function);
        add_scope(&gathering, &function, false, 0);
    }
    return variables;
}
