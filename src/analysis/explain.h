/* Puts findings into words, with the places in the code that bear them out. */
#pragma once

#include "analysis/account.h"
#include "analysis/finding.h"

/* A lock, I/O or sleep. `is_member` is by object id. */
void explain_objects(struct finding *finding, const struct account *account, const bool *is_member);
/* Serial or uneven work. With a NULL team, that of any. */
void explain_work(struct finding *finding, const struct account *account, const struct team *team);
/* Spin, overhead or oversubscription. */
void explain_waste(struct finding *finding, const struct account *account);
/* Sharing or a memory stall, by the costliest spot of its family. */
void explain_memory(struct finding *finding, const struct account *account,
                    const struct spot *spot);
/* What would end the stalls that are charged to a spot. Free it with g_free. */
char *explain_fix(const struct account *account, const struct spot *spot);
/* Preemption or throttling. */
void explain_machine(struct finding *finding, const struct account *account);

/* "2.4 CPUs", on average over the run. Free it with g_free. */
char *explain_cpus(const struct account *account, double lost_ns);
/* With a capital, unless it begins with a name. Takes over `text`. */
char *explain_sentence(char *text);
