#include "analysis/finding.h"

struct finding *finding_create(enum cause cause, double lost_ns)
{
    struct finding *finding = g_new(struct finding, 1);
    *finding = (struct finding){.cause = cause,
                                .lost_ns = lost_ns,
                                .evidence = g_array_new(false, false, sizeof(struct evidence))};
    return finding;
}

void finding_destroy(struct finding *finding)
{
    for (uint32_t i = 0; i < finding->evidence->len; i++)
        g_free(g_array_index(finding->evidence, struct evidence, i).remark);
    g_array_unref(finding->evidence);
    g_free(finding->title);
    g_free(finding->advice);
    g_free(finding);
}

void finding_add_evidence(struct finding *finding, const char *role, const struct frame *frame,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct evidence evidence = {role, frame, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(finding->evidence, evidence);
}
