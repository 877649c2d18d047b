/* Names locations while the program runs, on a thread of its own, so that slow debug information
 * never holds up the events. It writes the tables of functions, symbols, code, lines, sources and
 * data names.
 *
 * Requests are gathered and take effect, in order, at naming_submit. Submit only once the rows that
 * they mention are in the file. */
#pragma once

#include "ingest/data_request.h"
#include "recording/writer.h"

struct naming_options {
    const char *cache_directory; /* NULL for none */
    bool use_debuginfod;
    /* Returns a new string, or NULL when the address has no name. Called on the naming thread. */
    char *(*name_kernel_address)(void *context, uint64_t address);
    void *context;
};

struct naming;

struct naming *naming_create(struct recording_writer *writer, const struct naming_options *options);
/* Waits for what was submitted. */
void naming_destroy(struct naming *naming);

/* Keeps a copy of `fd`. The locations of a module that is not open get no name. */
void naming_open_module(struct naming *naming, uint32_t module, int fd, const char *path);
void naming_close_module(struct naming *naming, uint32_t module);
/* Here a kernel location has its true address. Each segment's ids are consecutive. */
void naming_add_location(struct naming *naming, const struct location_record *location);
/* This location is on a sample's stack, so its function's machine code is worth keeping. */
void naming_keep_code(struct naming *naming, uint32_t location);
/* Takes over `request`. */
void naming_name_data(struct naming *naming, struct data_request *request);
/* The same, to write again the name that the previous segment found for its word and stack. */
void naming_repeat_data_name(struct naming *naming, struct data_request *request);
void naming_start_segment(struct naming *naming, uint64_t time_ns);
void naming_submit(struct naming *naming);

/* Whether all that was submitted is in the file, after waiting for that up to `timeout_ns`. */
bool naming_wait(struct naming *naming, uint64_t timeout_ns);
/* When the segment began that it is working on. */
uint64_t naming_segment_ns(const struct naming *naming);
/* What it is doing, as a new string. */
char *naming_describe_step(struct naming *naming);
/* Leaves the remaining locations without names. */
void naming_give_up(struct naming *naming);
