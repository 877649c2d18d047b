/* Gives each distinct location, stack and call an id, and writes its row once in a segment.
 *
 * It remembers two segments, so that its memory is bounded and what is still in use when a segment
 * ends can be carried over into the next. */
#pragma once

#include "base/pair_map.h"
#include "ingest/modules.h"
#include "symbols/polling.h"

/* What a descriptor refers to. */
struct open_file {
    char *name; /* an interned GRefString */
    uint64_t number;
    uint32_t mode;
    uint32_t serves_requests;
};

struct segment_dictionary {
    struct pair_map location_ids;
    struct pair_map stack_ids;
    struct pair_map call_ids;
    struct pair_map stacks_by_key;
    struct pair_map words; /* these two belong to words.c */
    struct pair_map inspections;
    struct pair_map cold_stalls; /* belongs to accesses.c */
    struct pair_map regions;     /* these two belong to regions.c */
    struct pair_map blocks;
    GArray *pollings;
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

/* With neither a batch nor naming, it takes only frames and keys, and writes nothing. */
void dictionary_init(struct dictionary *dictionary, struct recording_batch *batch,
                     struct naming *naming);
void dictionary_deinit(struct dictionary *dictionary);

/* The stack that has `address` of `module` as its innermost frame, called from `caller`. */
uint32_t dictionary_add_frame(struct dictionary *dictionary, uint32_t caller, struct module *module,
                              uint64_t address);
/* The id here for a stack of `source`. */
uint32_t dictionary_copy_stack(struct dictionary *dictionary, const struct dictionary *source,
                               uint32_t stack);
/* `stack`, which must have a frame, with `caller` in the place of its outermost one. */
uint32_t dictionary_graft(struct dictionary *dictionary, uint32_t stack, uint32_t caller);
/* `arguments` has CALL_ARGUMENT_LIMIT values; only those that the call takes are kept. `file`
 * is that of the first, if it could be a descriptor; else NULL. */
uint32_t dictionary_add_call(struct dictionary *dictionary, uint32_t number,
                             const struct open_file *file, const uint64_t *arguments);
void dictionary_note_sample(struct dictionary *dictionary, uint32_t stack);
/* Returns the module's id. */
uint32_t dictionary_declare_module(struct dictionary *dictionary, struct module *module);

/* What the code at the end of `stack` waits for, and that code's address in its file. NULL if it
 * has no file. The result lives until the next call. */
const struct polling *dictionary_polling(struct dictionary *dictionary, uint32_t stack,
                                         uint64_t *address);
/* The module of the innermost frame and the address in it, or NULL if there is no frame. */
struct module *dictionary_innermost(const struct dictionary *dictionary, uint32_t stack,
                                    uint64_t *address);
/* `stack` must have a frame. */
uint32_t dictionary_caller(const struct dictionary *dictionary, uint32_t stack);
/* The address of the innermost frame that is in `module`, or 0. */
uint64_t dictionary_address_in(const struct dictionary *dictionary, uint32_t stack,
                               const struct module *module);

/* A hash of its frames, which unlike its id is the same in every segment. */
uint64_t dictionary_fingerprint(const struct dictionary *dictionary, uint32_t stack);
/* NULL unless `call` is of a futex. They live until the next call is added. */
const uint64_t *dictionary_futex_arguments(const struct dictionary *dictionary, uint32_t call);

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
