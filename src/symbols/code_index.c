#include "symbols/code_index.h"

#include "symbols/eh_frame.h"
#include "symbols/plt.h"

struct code_index {
    const struct elf_file *file;
    const struct symbol_table *symbols;
    struct plt *plt;
    bool has_read_frames;
    struct range_table frames;
};

struct code_index *code_index_create(const struct elf_file *file,
                                     const struct symbol_table *symbols)
{
    struct code_index *index = g_new0(struct code_index, 1);
    index->file = file;
    index->symbols = symbols;
    index->plt = plt_create(file, symbols);
    return index;
}

void code_index_destroy(struct code_index *index)
{
    plt_destroy(index->plt);
    range_table_deinit(&index->frames);
    g_free(index);
}

static struct table_symbol find_frame_range(struct code_index *index, uint64_t address)
{
    if (!index->has_read_frames)
        eh_frame_read_ranges(index->file, &index->frames);
    index->has_read_frames = true;
    const struct range *frame = range_table_find(&index->frames, address);
    if (!frame)
        return (struct table_symbol){0};

    /* A symbol that declares no size gets that of the range whose entry point it is. */
    struct table_symbol unsized = symbol_table_find_unsized(index->symbols, frame->value);
    uint64_t unsized_end = MIN(unsized.address + unsized.size, frame->end);
    if (address < unsized_end)
        return (struct table_symbol){unsized.name, frame->start, unsized_end - frame->start};
    return (struct table_symbol){NULL, frame->start, frame->end - frame->start};
}

struct stretch code_index_find(struct code_index *index, uint64_t address)
{
    struct table_symbol symbol = plt_find(index->plt, address);
    if (symbol.name)
        return (struct stretch){symbol, .is_plt_entry = true};
    symbol = symbol_table_find(index->symbols, address);
    return (struct stretch){symbol.name ? symbol : find_frame_range(index, address)};
}

const char *code_index_callee(struct code_index *index, uint64_t return_address)
{
    return plt_callee(index->plt, return_address);
}
