/* Turns locations into rows of names, writing each function, its code and each source file's hash
 * once in a segment. This is the work that the naming thread does. */
#pragma once

#include "ingest/naming.h"
#include "symbols/symbolizer.h"

struct name_writer;

/* Both kinds of options must outlive it. */
struct name_writer *name_writer_create(struct recording_writer *writer,
                                       const struct naming_options *options,
                                       const struct symbolizer_options *symbolizer_options);
void name_writer_destroy(struct name_writer *names);

/* Takes over `fd` and `path`. `modified_ns` is the file's time when it was found to be the right
 * one. */
void name_writer_open_module(struct name_writer *names, uint32_t module, int fd, char *path,
                             int64_t modified_ns);
void name_writer_close_module(struct name_writer *names, uint32_t module);
void name_writer_add_location(struct name_writer *names, const struct location_record *location);
void name_writer_keep_code(struct name_writer *names, uint32_t location);
void name_writer_name_data(struct name_writer *names, const struct data_request *request);
void name_writer_repeat_data_name(struct name_writer *names, const struct data_request *request);
void name_writer_start_segment(struct name_writer *names, uint64_t time_ns);
void name_writer_flush(struct name_writer *names);
