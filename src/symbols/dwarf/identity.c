#include "symbols/dwarf/identity.h"

#include "symbols/demangle.h"
#include "symbols/dwarf/attributes.h"

/* Scopes nest a dozen deep in real code. More than this is a cycle. */
#define MAXIMUM_SCOPE_DEPTH 64

void identities_deinit(struct identities *identities)
{
    g_clear_pointer(&identities->known, g_array_unref);
    pair_map_deinit(&identities->known_by_entry);
}

static const char *inherited_string(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

/* The name that needs no scope put before it, if the function has one. */
static const char *complete_name(Dwarf_Die *function)
{
    const char *name = inherited_string(function, DW_AT_linkage_name)
                           ?: inherited_string(function, DW_AT_MIPS_linkage_name);
    if (name && !entry_is_fortran(function))
        return name;
    /* GCC names an OpenMP body after the function around it. */
    name = inherited_string(function, DW_AT_name);
    return name && strstr(name, "._omp_") ? name : NULL;
}

static bool find_enclosing(struct units *units, Dwarf_Die entry, Dwarf_Die *enclosing)
{
    entry_follow(&entry, DW_AT_specification);
    if (!units_find_parent(units, &entry, enclosing))
        return false;
    entry_follow(enclosing, DW_AT_abstract_origin);
    return true;
}

/* Spelled as the demangler does, since both kinds of name stand side by side. */
static const char *own_name(Dwarf_Die *entry, const char *member_name)
{
    const char *name = inherited_string(entry, DW_AT_name);
    if (name)
        return name;
    if (dwarf_tag(entry) == DW_TAG_namespace)
        return "(anonymous namespace)";
    bool is_lambda = g_str_has_prefix(member_name, "operator()") ||
                     strstr(member_name, "<lambda>") || strcmp(member_name, "_FUN") == 0;
    return is_lambda ? "{lambda}" : "{unnamed type}";
}

/* For functions without a linkage name: in GCC's DWARF, all that are local to their unit. */
static char *qualified_name(struct units *units, Dwarf_Die entry)
{
    const char *part = inherited_string(&entry, DW_AT_name);
    if (!part)
        return NULL;
    GString *name = g_string_new(part);
    for (int depth = 0; depth < MAXIMUM_SCOPE_DEPTH && find_enclosing(units, entry, &entry);
         depth++) {
        g_string_prepend(name, "::");
        const char *function =
            dwarf_tag(&entry) == DW_TAG_subprogram ? complete_name(&entry) : NULL;
        if (function) {
            g_autofree char *demangled = demangle(function);
            g_string_prepend(name, demangled);
            break;
        }
        part = own_name(&entry, part);
        g_string_prepend(name, part);
    }
    if (name->len > MAXIMUM_DEMANGLED_BYTES) {
        g_string_truncate(name, MAXIMUM_DEMANGLED_BYTES - strlen("..."));
        g_string_append(name, "...");
    }
    return g_string_free(name, false);
}

static void locate(struct identities *identities, Dwarf_Die entry,
                   struct function_identity *identity)
{
    /* GCC gives no place to the body of a lambda or an OpenMP region, only to what is around it. */
    if (!dwarf_hasattr_integrate(&entry, DW_AT_decl_line) &&
        !find_enclosing(identities->units, entry, &entry))
        return;
    Dwarf_Attribute attribute;
    Dwarf_Word line = 0;
    if (dwarf_tag(&entry) == DW_TAG_namespace ||
        dwarf_formudata(dwarf_attr_integrate(&entry, DW_AT_decl_line, &attribute), &line) != 0)
        return;
    identity->line = (uint32_t)line;
    identity->file =
        units_file(identities->units, dwarf_attr_integrate(&entry, DW_AT_decl_file, &attribute),
                   identities->strings);
}

static struct function_identity identify(struct identities *identities, Dwarf_Die *origin)
{
    const char *name = complete_name(origin);
    g_autofree char *qualified = name ? NULL : qualified_name(identities->units, *origin);
    struct function_identity identity = {
        .name = string_table_add(identities->strings, name ?: qualified),
    };
    locate(identities, *origin, &identity);
    return identity;
}

struct function_identity identities_get(struct identities *identities, Dwarf_Die *entry)
{
    Dwarf_Die origin = *entry;
    entry_follow(&origin, DW_AT_abstract_origin);
    uint64_t number = pair_map_get(&identities->known_by_entry, (uintptr_t)origin.addr, 0);
    if (number != 0)
        return g_array_index(identities->known, struct function_identity, number - 1);

    if (!identities->known)
        identities->known = g_array_new(false, false, sizeof(struct function_identity));
    struct function_identity identity = identify(identities, &origin);
    g_array_append_val(identities->known, identity);
    pair_map_set(&identities->known_by_entry, (uintptr_t)origin.addr, 0, identities->known->len);
    return identity;
}
