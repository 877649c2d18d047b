/* What another process's descriptor refers to, in the kernel collector's words. */
#pragma once

#include "ingest/dictionary.h"

struct open_files {
    GHashTable *sockets; /* by inode, from the kernel's tables; NULL until one is asked for */
    uint64_t read_ns;
};

void open_files_deinit(struct open_files *files);

/* Release the name of `file` afterwards. */
bool open_files_describe(struct open_files *files, uint32_t tid, uint32_t descriptor,
                         struct open_file *file);
