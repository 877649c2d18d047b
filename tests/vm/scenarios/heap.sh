# shellcheck shell=dash
# guests: x86-* arm64*
# program: heap_blocks tests/workloads/heap_blocks.c
record blocks --heap -- heap_blocks forked grown nested placed churn
