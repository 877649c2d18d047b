/* How long the program would take without a cause, or on another number of CPUs. */
#pragma once

#include "analysis/account.h"

/* Keeps the replay of the run as it was, against which the others are measured. */
struct predictor {
    const struct account *account;
    double baseline_ns; /* 0 until it is needed */
};

/* Each is elapsed time now over elapsed time then, or 0 when the recording cannot tell. */
double predict_without_objects(struct predictor *predictor, enum cause cause, bool *is_member);
/* For a cause that is not a wait: the work that is left is spread over the usable CPUs. */
double predict_without_cause(const struct account *account, enum cause cause, double lost_ns);

/* The most that could be won. `critical_ns` is the part of `lost_ns` that is on the critical path.
 */
double predict_without_stalls(const struct account *account, double lost_ns, double critical_ns);

struct forecast {
    uint32_t cpus;
    double elapsed_ns; /* 0 when the recording cannot tell */
    const char *limit; /* "cpus", "threads", or the name of a cause */
    enum cause cause;  /* CAUSE_EFFECTIVE for the first two */
    const struct object *lock;
    double locked_share; /* of the work, what is done under that lock */
};

struct forecast predict_on_cpus(const struct account *account, uint32_t cpus);
