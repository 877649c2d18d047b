/* Where one process has which code, as of the event being handled. */
#pragma once

#include "ingest/modules.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    struct module *module;
    uint64_t used_in_layout; /* the collector's, when a stack last passed through here */
};

struct address_space {
    struct modules *modules;
    GArray *mappings; /* struct mapping, in address order and disjoint */
};

/* A line of /proc/PID/maps. */
struct listed_mapping {
    struct mapping_report report;
    uint64_t device;
    bool is_code;
    bool is_shared;
};

/* False if the process has none, or they cannot be read. */
bool mappings_list(uint32_t pid, void (*visit)(void *context, const struct listed_mapping *mapping),
                   void *context);

void address_space_init(struct address_space *space, struct modules *modules);
void address_space_deinit(struct address_space *space);

void address_space_clear(struct address_space *space);
void address_space_inherit(struct address_space *space, const struct address_space *parent);
/* Returns whether it took the place of other code that was used in `layout`. */
bool address_space_map(struct address_space *space, const struct mapping_report *report,
                       uint64_t layout);
/* Replaces the mappings with those that /proc shows now, if any. That may be later than the event,
 * so it is only for when the kernel's reports were missed. False if it shows none. */
bool address_space_read(struct address_space *space, uint32_t pid);

struct mapping *address_space_find(const struct address_space *space, uint64_t runtime_address);
/* The last mapping of a file that starts at or before `runtime_address`, or NULL. A file that
 * begins with code, as on arm64, is first mapped whole as code, and its data over that. */
struct mapping *address_space_find_before(const struct address_space *space,
                                          uint64_t runtime_address);
/* The address that the mapping's module knows it by. */
uint64_t mapping_module_address(const struct mapping *mapping, uint64_t runtime_address);
