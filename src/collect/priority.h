/* The recorder must get a CPU at once, however many threads the program runs: until it has taught
 * the kernel a hot loop's rules, copies of that loop's stack fill a ring in milliseconds. It takes
 * no more CPU time that way. Where the kernel refuses, it records at its old priority. */
#pragma once

/* For this thread and the threads and processes that it makes afterwards. Needs privilege. */
void priority_raise(void);
/* Lets this thread, when woken, go ahead of one whose time slice is not over. */
void priority_preempt_on_wake(void);
