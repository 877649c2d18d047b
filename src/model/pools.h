/* A pool is the threads of a process with the same start routine and the same name, less digits. */
#pragma once

#include "model/profile.h"

/* Gives every thread its pool and its process's last name, and counts the processes. */
void pools_assign(struct profile *profile);
