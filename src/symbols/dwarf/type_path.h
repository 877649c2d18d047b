/* The way from an object to one of its words, through members and array elements. It ends where a
 * synchronisation type of the system's begins, and where a union leaves the way in doubt. */
#pragma once

#include "symbols/data_name.h"
#include "symbols/dwarf/catalog.h"

/* Three lines of a screen. A longer path ends early. */
#define TYPE_PATH_BYTES 256
/* Clang only declares some of the standard library's classes, and so gives them no size. Those that
 * threads wait on have their words within this many bytes. */
#define DECLARED_CLASS_BYTES 48

/* What the word turned out to be. */
enum landing {
    LANDED_ELSEWHERE, /* padding, raw bytes, a pointer: nothing that a thread waits on */
    LANDED_ON_INTEGER,
    LANDED_ON_SYNCHRONISATION,
};

struct type_path {
    char text[TYPE_PATH_BYTES]; /* "[3].mu"; empty for the object itself */
    Dwarf_Die type;             /* of what the text selects */
    uint64_t offset;            /* of the word within that */
    enum landing landing;
    /* The user's outermost named record on the way, and where its part of the text starts. */
    bool has_owner;
    Dwarf_Die owner;
    size_t owner_position;
    uint64_t owner_offset; /* of the word */
};

/* `offset` is known to lie inside an object of the type. */
struct type_path type_path_find(struct catalog *catalog, Dwarf_Die type, uint64_t offset);
/* The name of what the path selects. Takes over `text`. */
struct data_name type_path_name(struct catalog *catalog, const struct type_path *path,
                                enum data_name_kind kind, char *text);
