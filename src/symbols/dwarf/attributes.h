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
