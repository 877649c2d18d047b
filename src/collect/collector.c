#include "collect/collector.h"

#include "base/error.h"
#include "collect/kernel/collector.h"
#include "collect/user/collector.h"

struct collector *collector_create(const struct collector_options *options, GError **error)
{
    if (options->choice == COLLECTOR_KERNEL)
        return kernel_collector_create(options, error);
    if (options->choice == COLLECTOR_USER)
        return user_collector_create(options, geteuid() != 0);
    g_autoptr(GError) failure = NULL;
    struct collector *collector = kernel_collector_create(options, &failure);
    if (collector)
        return collector;
    bool lacks_privilege = failure->code == ERROR_PRIVILEGE;
    collector = user_collector_create(options, lacks_privilege);
    collector->fallback_cause = lacks_privilege ? NULL : g_strdup(failure->message);
    return collector;
}

void collector_destroy(struct collector *collector)
{
    g_strfreev(collector->environment);
    g_free(collector->fallback_cause);
    g_free(collector->warning);
    collector->methods->destroy(collector);
}
