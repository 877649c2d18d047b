#include "symbols/dwarf/global_name.h"

#include "symbols/demangle.h"
#include "symbols/dwarf/type_path.h"
#include "symbols/dwarf/types.h"

/* Compilers tell a unit's variables of one name apart by a number, as in "lock.0". */
static void drop_number(char *name)
{
    char *dot = strrchr(name, '.');
    if (dot && dot != name && dot[1 + strspn(dot + 1, "0123456789")] == '\0')
        *dot = '\0';
}

static char *readable_name(const char *symbol_name)
{
    g_autofree char *original = without_clone_suffixes(symbol_name);
    drop_number(original);
    GString *name = g_string_new(NULL);
    g_autofree char *demangled = demangle(original);
    g_string_append(name, demangled);
    g_string_replace(name, "(anonymous namespace)::", "", 0);
    return g_string_free(name, false);
}

struct data_name global_name_by_symbol(const struct table_symbol *symbol, uint64_t address)
{
    return (struct data_name){
        .kind = DATA_SYMBOL,
        .text = readable_name(symbol->name),
        .offset = address - symbol->address,
    };
}

/* Only a mangled symbol says more than DWARF's name: the scopes around the variable. */
static char *variable_name(Dwarf_Die *variable, const struct table_symbol *symbol)
{
    const char *name = dwarf_diename(variable);
    return name && !is_mangled(symbol->name) ? g_strdup(name) : readable_name(symbol->name);
}

struct data_name global_name_by_type(struct catalog *catalog, const struct table_symbol *symbol,
                                     uint64_t address, struct unit *first)
{
    Dwarf_Die variable;
    Dwarf_Die type;
    /* No DWARF describes a C++ guard variable, so looking for one would read every unit. */
    if (g_str_has_prefix(symbol->name, "_ZGV") ||
        !catalog_find_variable(catalog, symbol, first, &variable) || !type_of(&variable, &type))
        return global_name_by_symbol(symbol, address);
    struct type_path path = type_path_find(catalog, type, address - symbol->address);
    g_autofree char *name = variable_name(&variable, symbol);
    return type_path_name(catalog, &path, DATA_GLOBAL, g_strconcat(name, path.text, NULL));
}
