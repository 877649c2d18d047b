/* A file that is overwritten in place keeps its descriptors and its inode. Only its time tells. */
#pragma once

#include <sys/stat.h>

#include "base/units.h"

static inline int64_t status_modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * (int64_t)NS_PER_S + status->st_mtim.tv_nsec;
}

static inline int64_t file_modified_ns(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status_modified_ns(&status) : -1;
}
