/* One thing that holds the program back, in words and figures. */
#pragma once

#include "analysis/cause.h"
#include "model/profile.h"

/* A place in the code that bears a finding out. */
struct evidence {
    const char *role;          /* "waits", "holds" */
    const struct frame *frame; /* may be NULL */
    char *remark;              /* "41,203 waits, 24 threads" */
};

struct finding {
    enum cause cause;
    char *title;
    char *advice;
    const char *object;        /* may be NULL */
    const struct frame *frame; /* may be NULL */
    double lost_ns;
    double speedup; /* 0 when the recording cannot tell */
    bool speedup_is_floor;
    GArray *evidence;
};

struct finding *finding_create(enum cause cause, double lost_ns);
void finding_destroy(struct finding *finding);
void finding_add_evidence(struct finding *finding, const char *role, const struct frame *frame,
                          const char *format, ...) G_GNUC_PRINTF(4, 5);
