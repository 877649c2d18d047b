/* How `weft ctl` reaches the recorder that is writing a file: by a socket that is named after the
 * file's inode, and so leaves nothing behind. Each end checks that the other is the file's owner or
 * root. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum order_kind {
    ORDER_PAUSE,
    ORDER_RESUME,
    ORDER_STOP,
    ORDER_MARK,
    ORDER_KIND_LIMIT,
};

enum {
    MARK_NAME_LIMIT = 255 /* bytes */
};

struct order {
    uint8_t kind; /* enum order_kind */
    char name[MARK_NAME_LIMIT + 1];
};

/* A descriptor that is readable when there is an order for the recording in `file_fd`, or -1. */
int control_listen(int file_fd, GError **error);
/* The connection of the next order, or -1 if there is none. */
int control_receive(int listener, struct order *order);
/* Says that the order has been carried out, and closes its connection. */
void control_confirm(int connection);

/* A connection to the recorder of `path`, or -1. */
int control_connect(const char *path, GError **error);
/* Returns once that recorder has carried `order` out. */
bool control_send(int connection, const char *path, const struct order *order, GError **error);
