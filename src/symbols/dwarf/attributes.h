/* Attributes of one DWARF entry itself, not inherited from those that it refers to. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* NULL when absent. */
static inline const char *entry_string(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

/* 0 when absent. */
static inline uint64_t entry_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

/* Replaces `entry` by the one at the end of a chain of references, if there is one. */
static inline void entry_follow(Dwarf_Die *entry, unsigned name)
{
    /* Link-time optimisation makes chains of two or three. A long one is a cycle. */
    const int maximum_links = 16;
    Dwarf_Attribute attribute;
    Dwarf_Die target;
    for (int link = 0; link < maximum_links; link++) {
        if (!dwarf_formref_die(dwarf_attr(entry, name, &attribute), &target))
            break;
        *entry = target;
    }
}

/* These two step through the children of an entry. */
static inline bool entry_first_child(Dwarf_Die *parent, Dwarf_Die *child)
{
    return dwarf_child(parent, child) == 0;
}

static inline bool entry_next(Dwarf_Die *child)
{
    return dwarf_siblingof(child, child) == 0;
}

/* That of the entry's unit; -1 when unknown. */
static inline int entry_language(Dwarf_Die *entry)
{
    Dwarf_Die root;
    return dwarf_diecu(entry, &root, NULL, NULL) ? dwarf_srclang(&root) : -1;
}

static inline bool entry_is_fortran(Dwarf_Die *entry)
{
    int language = entry_language(entry);
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static inline bool entry_is_cpp(Dwarf_Die *entry)
{
    int language = entry_language(entry);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}
