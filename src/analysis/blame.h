/* Charges lost core time to its cause, by what the threads of a scene are doing. */
#pragma once

#include "analysis/scene.h"

/* A CPU is idle because `thread` is not running. With 0, it is because a worker has not begun or
 * has ended. */
void blame_idle_cpu(struct scene *scene, uint32_t thread, double lost_ns);
/* `thread` spends CPU time on the spin or overhead of the sample at `index`. */
void blame_busy_cpu(struct scene *scene, uint32_t thread, uint32_t index, double lost_ns);

/* The thread that the program's progress hangs on, as far as this instant shows; 0 if none lives.
 */
uint32_t blame_critical_thread(struct scene *scene);

/* What it is when others wait while this running thread works. */
enum cause blame_serial_or_imbalance(const struct scene *scene, const struct actor *actor);

/* Whether `wait`, ended by `waker`, was for what that thread did, and not for a device or a clock.
 */
bool blame_follows_waker(const struct wait *wait, uint32_t waker);

/* For time whose cause is already known. */
void blame_object(struct scene *scene, enum cause cause, const struct object *object,
                  double lost_ns);
void blame_sample(struct scene *scene, enum cause cause, uint32_t sample, double lost_ns);
