/* Values that several replies have. */
#include "model/stacks.h"
#include "output/json.h"
#include "server/api.h"

json_t *api_own_text(char *text)
{
    json_t *value = output_json_text(text);
    g_free(text);
    return value;
}

static json_t *frame_value(const struct frame *frame)
{
    return json_pack("{so so so si sb}", "function",
                     api_own_text(code_distinct_label(frame->function)), "module",
                     output_json_text(frame->function->module->name), "file",
                     output_json_text(*frame->file ? frame->file : NULL), "line", (int)frame->line,
                     "is_users", frame->function->origin == ORIGIN_USER);
}

json_t *api_frames(const struct code *code, uint32_t stack, uint32_t kernel_stack, uint32_t skipped)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    stack_expand(code, stack, kernel_stack, frames);
    json_t *array = json_array();
    for (uint32_t i = skipped; i < frames->len; i++)
        json_array_append_new(array, frame_value(frames->pdata[i]));
    return array;
}

json_t *api_wait(const struct profile *profile, const struct wait *wait, uint32_t waker)
{
    waker = wait_seen_waker(wait, waker);
    struct usage usage = {profile_thread(profile, waker)};
    char *name = waker ? key_label(KEY_THREAD, &(struct subject){.usage = &usage}) : NULL;
    return json_pack("{so ss so ss? so so}", "object", output_json_text(wait->object->label),
                     "kind", wait_kind_name(wait->kind), "reason", output_json_text(wait->reason),
                     "waker", wait_waker_sort(wait), "waker_thread", api_own_text(name),
                     "waker_stack", api_frames(&profile->code, wait->waker_stack, STACK_NONE, 0));
}
