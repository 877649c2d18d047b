#include "symbols/unwind/trial.h"

struct unwind_rule trial_rule(const struct unwind_slots *caller, uint64_t shift)
{
    uint64_t stack_pointer = TRIAL_STACK_POINTER + shift;
    uint64_t frame_pointer = TRIAL_FRAME_POINTER + shift;
    bool indirect = caller->stack_pointer >= TRIAL_LOADED;
    uint64_t anchor = caller->stack_pointer - (indirect ? TRIAL_LOADED : 0);
    bool from_frame_pointer = trial_is_near(anchor, frame_pointer);
    int64_t anchor_offset =
        (int64_t)(anchor - (from_frame_pointer ? frame_pointer : stack_pointer));

    bool from_link = caller->return_address == TRIAL_LINK;
    uint64_t return_slot = from_link ? anchor : caller->return_address - TRIAL_LOADED;
    /* gcc realigns a stack by saving the old stack pointer in the new frame, with a copy of the
     * return address in the usual place above the frame pointer. */
    if (indirect && from_frame_pointer && return_slot == caller->stack_pointer - 8)
        return_slot = frame_pointer + 8;
    int64_t return_offset = (int64_t)(return_slot - anchor);

    bool unchanged = caller->frame_pointer == frame_pointer;
    int64_t saved_offset =
        unchanged ? 0 : (int64_t)(caller->frame_pointer - TRIAL_LOADED - return_slot);
    struct unwind_rule rule = {
        .anchor_offset = anchor_offset,
        .return_offset = return_offset,
        .frame_pointer_offset = saved_offset,
        .flags = (from_frame_pointer ? RULE_FROM_FRAME_POINTER : 0) |
                 (indirect ? RULE_INDIRECT : 0) | (from_link ? RULE_FROM_LINK : 0),
    };
    bool fits = rule.anchor_offset == anchor_offset && rule.return_offset == return_offset &&
                rule.frame_pointer_offset == saved_offset;
    bool is_sound =
        from_link ? unchanged && !indirect : return_offset != 0 && (unchanged || saved_offset != 0);
    return fits && is_sound ? rule : unwind_stop_rule(UNWIND_NEEDS_REGISTERS);
}
