/* The files and other memory that code runs from. A file is opened while its process lives, and is
 * used only if its build id or inode shows it to be the one that was mapped. */
#pragma once

#include "ingest/naming.h"
#include "symbols/accesses.h"

/* What the kernel adds to the path of a file that is gone. */
#define DELETED_SUFFIX " (deleted)"

/* Executable memory, as the kernel reports it. */
struct mapping_report {
    uint32_t pid;
    uint64_t time_ns; /* CLOCK_MONOTONIC */
    uint64_t address;
    uint64_t size;
    uint64_t file_offset;
    const char *path;
    struct bytes build_id;
    uint64_t inode; /* when there is no build id */
    uint64_t inode_generation;
};

/* The link in /proc that leads to its file. Free it with g_free. */
char *mapping_report_link(const struct mapping_report *mapping);

struct module {
    uint32_t id; /* 0 until the recording mentions it */
    enum module_kind kind;
    char *path;
    GBytes *build_id;
    GBytes *image;
    int fd;                              /* -1 when it has no file or that is not open */
    struct binary *binary;               /* NULL unless that is an ELF file */
    struct access_finder *access_finder; /* made on first need */
    int64_t modified_ns;
    uint32_t mapping_count;
    uint32_t declared_in_segment;
    bool open_for_naming;
    GList idle_link;
};

struct modules {
    struct naming *naming;
    GHashTable *by_identity;
    GQueue idle; /* open files that nothing maps, oldest first */
    struct module *kernel;
    struct module *anonymous;
    struct module *unknown;
    struct module *probes; /* the page in which the kernel runs code for uprobes */
};

void modules_init(struct modules *modules, struct naming *naming);
void modules_deinit(struct modules *modules);

/* Always answers. A module lives as long as `modules`; its file stays open while it is retained. */
struct module *modules_find(struct modules *modules, const struct mapping_report *mapping);
void modules_retain(struct modules *modules, struct module *module);
void modules_release(struct modules *modules, struct module *module);
/* NULL unless it has a binary. */
struct access_finder *module_access_finder(struct module *module);
