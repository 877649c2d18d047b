# shellcheck shell=dash
# guests: x86-*
# program: stuck tests/workloads/stuck.c
as_user stuck >stuck.json &
until [ -s stuck.json ]; do sleep 0.1; done
wait_for_sleepers "$(pidof stuck)" 7

sysctl -q -w kernel.yama.ptrace_scope=1
for level in 2 3; do
    set_paranoid $level
    record attached_at_$level as_user -q --duration 300ms -p "$(pidof stuck)"
done
record launched as_user -- sleep 1
