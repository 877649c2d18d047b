/* What DWARF says about one type. Every function ends on any input, cycles included. */
#pragma once

#include "symbols/dwarf/unit.h"

/* More than any real array has. */
#define MAXIMUM_DIMENSIONS 8

struct array_shape {
    Dwarf_Die element;
    uint64_t counts[MAXIMUM_DIMENSIONS]; /* outermost first; 0 when unknown */
    size_t dimension_count;
};

/* The type of a variable or a member, or the one that a type is made from. False for void. */
bool type_of(Dwarf_Die *entry, Dwarf_Die *type);
/* Goes past typedefs and qualifiers, and returns the tag of what is left, or 0. */
int type_peel(Dwarf_Die *type);
/* 0 when unknown. */
uint64_t type_size(Dwarf_Die type);
/* False unless it is indexed as in C. */
bool type_array_shape(Dwarf_Die *array, struct array_shape *shape);

bool type_is_integer(Dwarf_Die type);
bool is_record_tag(int tag);
bool is_pointer_tag(int tag);

/* With its namespaces and classes; NULL when it has no name. Free it with g_free. */
char *type_name(struct units *units, Dwarf_Die type);
/* Whether a record or a function belongs to the standard library of C++ or Rust. */
bool is_of_standard_library(struct units *units, Dwarf_Die entry);

/* False unless `entry` is a data member or a base class, of whole bytes and at a fixed place. */
bool member_place(Dwarf_Die *entry, uint64_t *offset, Dwarf_Die *type);
/* Adds to `expression` how a user would select the member: ".lock", ".0", or nothing for a base
 * class, an anonymous member and the insides of the standard library. False if it does not fit. */
bool member_append_selector(Dwarf_Die *record, bool is_standard, Dwarf_Die *member,
                            char *expression, size_t capacity);
