/* Gives each distinct location, stack and call an id, and writes its row once in a segment.
 *
 * It remembers two segments, so that its memory is bounded and what is still in use when a segment
 * ends can be carried over into the next. */
#pragma once

#include "base/pair_map.h"
#include "ingest/modules.h"

struct segment_dictionary {
    struct pair_map location_ids;
    struct pair_map stack_ids;
    struct pair_map call_ids;
    struct pair_map stacks_by_key;
    GArray *locations;
    GArray *stacks;
    GArray *calls;
    uint32_t first_location;
    uint32_t first_stack;
    uint32_t first_call;
};

struct dictionary {
    struct recording_batch *batch;
    struct naming *naming;
    uint32_t segment; /* counts from 1 */
    uint32_t module_count;
    uint64_t kernel_origin; /* the first kernel address seen */
    struct segment_dictionary current;
    struct segment_dictionary previous;
};

void dictionary_init(struct dictionary *dictionary, struct recording_batch *batch,
                     struct naming *naming);
void dictionary_deinit(struct dictionary *dictionary);

/* The stack that has `address` of `module` as its innermost frame, called from `caller`. */
uint32_t dictionary_add_frame(struct dictionary *dictionary, uint32_t caller, struct module *module,
                              uint64_t address);
/* `arguments` has CALL_ARGUMENT_LIMIT values; only those that the call takes are kept. */
uint32_t dictionary_add_call(struct dictionary *dictionary, uint32_t number, uint32_t file_mode,
                             const uint64_t *arguments);
void dictionary_note_sample(struct dictionary *dictionary, uint32_t stack);

/* A collector that sends a stack once refers to it by a key of its own afterwards. A key lasts to
 * the end of the next segment; an unknown one gives STACK_NONE. */
void dictionary_remember_key(struct dictionary *dictionary, uint64_t key, uint64_t scope,
                             uint32_t stack);
uint32_t dictionary_recall_key(struct dictionary *dictionary, uint64_t key, uint64_t scope);

size_t dictionary_entry_count(const struct dictionary *dictionary);
void dictionary_start_segment(struct dictionary *dictionary);
/* The id in this segment for one from the previous segment. */
uint32_t dictionary_carry_stack(struct dictionary *dictionary, uint32_t stack);
uint32_t dictionary_carry_call(struct dictionary *dictionary, uint32_t call);
