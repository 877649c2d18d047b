# shellcheck shell=dash
# guests: x86-* arm64*
# program: stuck tests/workloads/stuck.c
stuck &
wait_for_sleepers $! 7
record stuck --duration 1s -p $!
