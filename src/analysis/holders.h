/* Finds what a lock's holder did while others waited, without any event for taking a lock.
 *
 * Whoever wakes a waiter has just released the lock. It held it since that waiter blocked, or since
 * it was itself woken to take it, as any release in between would have woken someone. Like the
 * scene, this goes back in time. */
#pragma once

#include "analysis/scene.h"

struct holders *holders_create(struct scene *scene);
void holders_destroy(struct holders *holders);

/* A wait for `lock` ends with `step`, or began now. */
void holders_meet_wake(struct holders *holders, uint32_t lock, const struct step *step);
void holders_meet_block(struct holders *holders, uint32_t lock);

/* The holder `actor` is in the sample at `index`, or what it was doing began now. */
void holders_meet_sample(struct holders *holders, const struct actor *actor, uint32_t index,
                         double cpu_ns);
void holders_meet_pause(struct holders *holders, const struct actor *actor);

/* Nobody sleeps on a spin lock, but if just one thread runs without spinning, that is its holder.
 */
void holders_meet_spin(struct holders *holders, const struct actor *actor, uint32_t index,
                       double cpu_ns);
