/* The live blocks of one process's heap. They may nest, where one allocator draws on another. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct heap_block {
    uint64_t address;
    uint64_t size;
    uint64_t allocated_ns;
    uint32_t site; /* a stack, in the dictionary of struct allocations */
};

struct heap;

struct heap *heap_create(void);
void heap_destroy(struct heap *heap);

/* It takes the place of one at the same address. A heap that is full only loses that one. */
void heap_add(struct heap *heap, const struct heap_block *block);
void heap_remove(struct heap *heap, uint64_t address);
/* The block that holds `address`, or NULL. It takes up to a few microseconds. */
struct heap_block *heap_find(const struct heap *heap, uint64_t address);
bool heap_is_full(const struct heap *heap);
void heap_visit(struct heap *heap, void (*visit)(void *context, struct heap_block *block),
                void *context);
