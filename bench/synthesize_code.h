/* The code of the shape server: its modules, functions and lines, and the stacks of each place at
 * which it works or waits. */
#pragma once

#include "synthesize_maker.h"

enum site {
    SITE_LOAD,
    SITE_CREATE,
    SITE_SUPERVISE,
    SITE_MAIN_SLEEP,
    SITE_ACCEPT,
    SITE_HANDSHAKE,
    SITE_SEND_CONNECTION,
    SITE_TAKE_CONNECTION,
    SITE_RECEIVE,
    SITE_PARSE,
    SITE_LOCK_CACHE,
    SITE_LOOK_UP,
    SITE_EVICT,
    SITE_UNLOCK_CACHE,
    SITE_SEND_READ,
    SITE_TAKE_ANSWER,
    SITE_QUERY,
    SITE_RENDER,
    SITE_SPIN,
    SITE_SEND_BLOCK,
    SITE_TAKE_READ,
    SITE_READ_FILE,
    SITE_SEARCH,
    SITE_ANSWER,
    SITE_TAKE_BLOCK,
    SITE_COMPRESS,
    SITE_LOCK_LOG,
    SITE_APPEND,
    SITE_UNLOCK_LOG,
    SITE_KEEPER_SLEEP,
    SITE_EXPIRE,
    SITE_COUNT,
};

enum {
    SITE_STACK_LIMIT = 800
};

struct site_stacks {
    uint32_t count;
    uint32_t ids[SITE_STACK_LIMIT];
};

/* Writes the rows of all the code, and returns SITE_COUNT sets of stacks for the caller to free. */
struct site_stacks *code_add(struct maker *maker);
