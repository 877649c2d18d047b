# shellcheck shell=dash
# guests: arm64*
# unit: test_few_registers
# program: parked-gcc-O0 tests/workloads/parked.c -static -O0
# program: parked-gcc-signed tests/workloads/parked.c -static -mbranch-protection=standard
# program: parked-clang tests/workloads/parked.c clang -static
run unit test_few_registers "${PATH%%:*}"/parked-*
