# shellcheck shell=dash
# guests: arm64-6.12
# unit: test_accesses
# program: accesses-gcc-O0 tests/workloads/accesses.c -static-pie -O0
# program: accesses-clang tests/workloads/accesses.c clang -static -march=armv8.1-a
run unit test_accesses "${PATH%%:*}"/accesses-*
