# shellcheck shell=dash
# guests: x86-* arm64*
# program: holds tests/vm/holds.c arm64:-mbranch-protection=standard
# program: holds-O0 tests/vm/holds.c clang -O0
# program: stuck tests/workloads/stuck.c
for level in 2 3; do
    set_paranoid $level
    record at_$level as_user -- holds
    record unoptimised_at_$level as_user -- holds-O0
done
record capable_at_3 as_capable -- holds

sysctl -q -w kernel.yama.ptrace_scope=0
as_user stuck >stuck.json &
until [ -s stuck.json ]; do sleep 0.1; done
wait_for_sleepers "$(pidof stuck)" 7
record attached as_user --duration 1s -p "$(pidof stuck)"

hide_btf
record without_btf -- holds
record insisting --collector kernel -- holds
