#include "ingest/heap.h"

#include <glib.h>

enum {
    /* These take the recorder about 150 MB. */
    BLOCK_LIMIT = 2000000,
    /* Blocks come and go far more often than one is looked for, so a small one is only hashed, and
     * found by trying each address at which it could begin. */
    SMALL_BLOCK_SIZE = 4096,
    BLOCK_ALIGNMENT = 8, /* the least of any allocator */
};

struct heap {
    GHashTable *blocks;  /* by address */
    GTree *large_blocks; /* some of the same, in address order */
};

static int compare_addresses(const void *first, const void *second)
{
    uint64_t first_address = ((const struct heap_block *)first)->address;
    uint64_t second_address = ((const struct heap_block *)second)->address;
    return (first_address > second_address) - (first_address < second_address);
}

struct heap *heap_create(void)
{
    struct heap *heap = g_new(struct heap, 1);
    *heap = (struct heap){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          g_tree_new(compare_addresses)};
    return heap;
}

void heap_destroy(struct heap *heap)
{
    g_tree_unref(heap->large_blocks);
    g_hash_table_unref(heap->blocks);
    g_free(heap);
}

void heap_remove(struct heap *heap, uint64_t address)
{
    g_autofree struct heap_block *block = NULL;
    if (g_hash_table_steal_extended(heap->blocks, GSIZE_TO_POINTER(address), NULL,
                                    (void **)&block) &&
        block->size > SMALL_BLOCK_SIZE)
        g_tree_remove(heap->large_blocks, block);
}

bool heap_is_full(const struct heap *heap)
{
    return g_hash_table_size(heap->blocks) >= BLOCK_LIMIT;
}

void heap_add(struct heap *heap, const struct heap_block *block)
{
    heap_remove(heap, block->address);
    if (heap_is_full(heap))
        return;
    struct heap_block *kept = g_memdup2(block, sizeof *block);
    g_hash_table_insert(heap->blocks, GSIZE_TO_POINTER(kept->address), kept);
    if (kept->size > SMALL_BLOCK_SIZE)
        g_tree_insert(heap->large_blocks, kept, kept);
}

static struct heap_block *last_large_block_before(const struct heap *heap, uint64_t address)
{
    GTreeNode *next = g_tree_upper_bound(heap->large_blocks, &(struct heap_block){address});
    GTreeNode *node = next ? g_tree_node_previous(next) : g_tree_node_last(heap->large_blocks);
    return node ? g_tree_node_value(node) : NULL;
}

struct heap_block *heap_find(const struct heap *heap, uint64_t address)
{
    struct heap_block *block = NULL;
    for (uint64_t distance = address % BLOCK_ALIGNMENT; !block && distance < SMALL_BLOCK_SIZE;
         distance += BLOCK_ALIGNMENT)
        block = g_hash_table_lookup(heap->blocks, GSIZE_TO_POINTER(address - distance));
    if (!block)
        block = last_large_block_before(heap, address);
    return block && address - block->address < block->size ? block : NULL;
}

void heap_visit(struct heap *heap, void (*visit)(void *context, struct heap_block *block),
                void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, heap->blocks);
    for (void *block; g_hash_table_iter_next(&iterator, NULL, &block);)
        visit(context, block);
}
