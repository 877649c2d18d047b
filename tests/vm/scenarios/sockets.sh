# shellcheck shell=dash
# guests: sockets
# program: spinner tests/workloads/spinner.c
record pinned -- sh -c 'taskset -c 4 spinner 0.3 & taskset -c 6 spinner 0.3 & taskset -c 15 spinner 0.3; wait'
