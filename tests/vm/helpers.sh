# shellcheck shell=dash
# What a scenario can call. Its mounts, perf_event_paranoid, ptrace_scope and processes end with it.

# run NAME COMMAND...: keeps the output and the status, for outcome.process(NAME).
run() {
    local name="$1"
    shift
    "$@" >"$name.stdout" 2>"$name.stderr"
    echo $? >"$name.status"
}

# record NAME [as_user|as_capable] ARGUMENT...: runs weft record, for outcome.recording(NAME).
record() {
    local name="$1" who=env
    shift
    case $1 in as_*) who=$1 && shift ;; esac
    run "$name" "$who" weft record -o "$name.weft" "$@"
}

# as_user [SETPRIV_OPTION...] COMMAND...: as an ordinary user. BusyBox's own setpriv cannot do that.
as_user() {
    XDG_CACHE_HOME=$HOME/user-cache /usr/bin/setpriv --reuid=1000 --regid=1000 --clear-groups "$@"
}

# as_capable COMMAND...: as that user, with CAP_BPF and CAP_PERFMON.
as_capable() {
    as_user --inh-caps=+bpf,+perfmon --ambient-caps=+bpf,+perfmon "$@"
}

set_paranoid() {
    sysctl -q -w "kernel.perf_event_paranoid=$1"
}

# Makes this a kernel that cannot load the BPF programs.
hide_btf() {
    mount -t tmpfs tmpfs /sys/kernel/btf
}

# wait_for_sleepers PID COUNT: until the process has that many threads asleep, twice in a row.
wait_for_sleepers() {
    local seen=0
    while [ $seen -lt 2 ]; do
        sleep 0.1
        seen=$((seen + 1))
        [ "$(cat "/proc/$1"/task/*/stat | grep -c ') S ')" = "$2" ] || seen=0
    done
}
