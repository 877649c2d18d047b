/* weft ctl: pauses, resumes, marks or stops a recording that is being made. */
#pragma once

/* `argv[0]` is "ctl". Returns the exit status. */
int ctl_main(int argc, char **argv);
