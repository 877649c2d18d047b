/* Unwinds a copy of a stack. It does no I/O, and a walk that does not reach the thread's entry says
 * why. */
#pragma once

#include "symbols/unwind/binary.h"
#include "symbols/unwind/expression.h"

/* Of the registers, only the stack pointer and the instruction pointer have to be known. */
struct stack_copy {
    struct registers registers; /* the instruction pointer is that of struct unwind_frame */
    uint64_t address;           /* of the first byte */
    const uint8_t *bytes;
    size_t size;
    uint64_t hole_address; /* from here on, `hole_size` bytes of the stack are left out */
    uint64_t hole_size;
};

/* What is at a runtime address. */
struct code_place {
    struct binary *binary; /* NULL for code without a readable ELF file */
    uint64_t address;      /* in the binary */
    bool file_missing;     /* it has a file, which could not be opened */
};

struct unwinder {
    /* False when no code is mapped there. */
    bool (*find_code)(void *context, uint64_t runtime_address, struct code_place *place);
    /* Told of each rule that the walk meets. May be NULL. */
    void (*on_rule)(void *context, uint64_t runtime_address, struct unwind_rule rule);
    void *context;
};

enum walk_end {
    WALK_STOPPED, /* by a stop rule */
    WALK_TOO_DEEP,
    WALK_PAST_COPY,      /* it needs memory that the copy lacks */
    WALK_LOST,           /* it led to an address without code, or not up the stack */
    WALK_LACKS_REGISTER, /* one that the copy came without, and that the code does not give away */
};

/* A frame other than the innermost. */
struct frame_extent {
    uint64_t address; /* of its lowest byte */
    uint64_t size;
    uint64_t return_address; /* into it, which is the word below `address` */
};

struct walk {
    uint64_t *addresses; /* runtime code addresses, innermost first */
    size_t capacity;
    size_t count;
    enum walk_end end;
    enum unwind_stop stop; /* with WALK_STOPPED */
    struct frame_extent largest_frame;
};

struct frame_visitor {
    /* `frame_address` is DWARF's CFA. */
    void (*on_frame)(void *context, const struct registers *registers, uint64_t frame_address);
    void *context;
    size_t limit;
};

/* A struct memory's function, for a struct stack_copy. */
bool stack_copy_read(const void *context, uint64_t address, uint64_t *value);

/* Shows the innermost frames, each with all the registers that can be recovered. */
void unwind_registers(const struct unwinder *unwinder, const struct stack_copy *copy,
                      const struct frame_visitor *visitor);

/* Appends to `walk`, from the copy's own frame outwards. */
void unwind(const struct unwinder *unwinder, const struct stack_copy *copy, struct walk *walk);
