# shellcheck shell=dash
# guests: x86-* arm64*
# program: calls-gcc tests/vm/calls.c
# program: calls-signed tests/vm/calls.c arm64:-mbranch-protection=standard
# program: calls-clang tests/vm/calls.c clang arm64:-mbranch-protection=pac-ret+leaf+b-key
# program: calls-bare tests/vm/calls.c -g0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables
# program: stub tests/vm/stub.c -fno-pie -no-pie -Wl,-z,lazy
# program: narrow tests/vm/narrow.c clang amd64:-m32 arm64:--target=armv7-linux-gnueabi -static -nostdlib -fuse-ld=lld -Wl,-ebegin
# program: handlers tests/workloads/handlers.c arm64:-mbranch-protection=standard
# program: recursion tests/workloads/recursion.c -DFRAME_BYTES=9000
# program: busy_waits tests/workloads/busy_waits.c -DTURN_S=0.2
for build in gcc signed clang bare; do
    record $build --rate 999 -- calls-$build
done
record lazy --rate 499 -- env LD_BIND_NOT=1 calls-gcc
record stub -- stub
record narrow -- narrow
record handlers -- handlers nested
# Few enough copies that a ring holds them all, however far the recorder falls behind.
record recursion --rate 99 -- recursion 5 0.6
record busy_waits --rate 999 -- busy_waits
