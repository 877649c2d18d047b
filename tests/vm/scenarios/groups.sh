# shellcheck shell=dash
# guests: x86-* arm64*
# program: stuck tests/workloads/stuck.c
# program: spinner tests/workloads/spinner.c

# with_spinner NAME PREFIX ARGUMENT...: records while `PREFIX spinner` runs, from start to end.
with_spinner() {
    local name="$1" prefix="$2"
    shift 2
    record "$name" "$@" &
    until [ -e "$name.weft" ] || [ -e "$name.status" ]; do sleep 0.1; done
    $prefix spinner 0.5
    weft ctl -i "$name.weft" stop
    wait $!
}

# Runs a command in $group, once the recorder has noticed the shell that starts it.
in_group() {
    sh -c 'echo $$ >"$0/cgroup.procs"; sleep 1; "$@"; true' "$group" "$@"
}

stuck &
stuck_pid=$!
wait_for_sleepers $stuck_pid 7
(
    export SUDO_UID=1000 SUDO_GID=1000
    with_spinner all env -a
)
record all_as_user as_user -a --duration 1s
record all_with_user_collector -a --collector user --duration 1s

group=/sys/fs/cgroup/second.service
mkdir $group
echo $stuck_pid >$group/cgroup.procs
with_spinner second in_group --cgroup /second.service

mkdir "$HOME/first"
mount -t cgroup -o none,name=old none "$HOME/first"
group=$HOME/first/first.service
mkdir "$group"
echo $stuck_pid >"$group/cgroup.procs"
with_spinner first in_group --cgroup "$(grep name=old /proc/$stuck_pid/cgroup)"
