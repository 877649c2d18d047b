/* Turns the recording's system calls into the profile's, which keep only what is waited on. */
#pragma once

#include "model/profile.h"

struct call_reader {
    struct profile *profile;
    struct id_map ids; /* of the current segment, to indexes of the profile's calls */
    struct pair_map forms;
    struct pair_map files;
    struct pair_map indexes;
};

void call_reader_init(struct call_reader *reader, struct profile *profile);
void call_reader_deinit(struct call_reader *reader);

/* Calls that differ only in a count or in the length of a timeout become one. */
void call_reader_read(struct call_reader *reader, const struct call_record *record);
