# shellcheck shell=dash
# guests: arm64-6.12
# unit: test_polling
# program: loops-gcc-O0 tests/workloads/loops.c -static-pie -O0
# program: loops-gcc tests/workloads/loops.c -static -fno-pie
# program: loops-clang-O0 tests/workloads/loops.c clang -static -fno-pie -O0
# program: loops-clang tests/workloads/loops.c clang -static -march=armv8.1-a
run unit test_polling "${PATH%%:*}"/loops-*
