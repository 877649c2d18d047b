#include "collect/collector.h"

#include "collect/kernel/collector.h"

struct collector *collector_create(const struct collector_options *options, GError **error)
{
    return kernel_collector_create(options, error);
}

void collector_destroy(struct collector *collector)
{
    g_strfreev(collector->environment);
    g_free(collector->fallback_cause);
    collector->methods->destroy(collector);
}
