/* Loads a library built from plugin.c. */
#pragma once

#include <dlfcn.h>

#include "workload.h"

struct plugin {
    void *handle;
    double (*run)(double seconds);
};

static inline struct plugin plugin_load(const char *path)
{
    struct plugin plugin = {.handle = dlopen(path, RTLD_NOW)};
    require(plugin.handle != NULL, path);
    plugin.run = (double (*)(double))dlsym(plugin.handle, "plugin_run");
    require(plugin.run != NULL, "plugin_run");
    return plugin;
}
