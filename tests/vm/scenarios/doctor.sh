# shellcheck shell=dash
# guests: x86-* arm64*

# mend NAME: runs the sysctls that the doctor of that name asked for.
mend() {
    sed -n 's/^ *\$ sudo sysctl /sysctl -w /p' "$1.stdout" | sh
}

set_paranoid 3
sysctl -q -w kernel.yama.ptrace_scope=1
run root weft doctor --bug-report report.txt
run capable as_capable weft doctor
run strict as_user weft doctor
mend strict
run mended as_user weft doctor

sysctl -q -w kernel.yama.ptrace_scope=2
(
    ulimit -l 0
    run tight as_user weft doctor
)
(
    ulimit -l "$(($(sed -n 's/.*--memlock=//p' tight.stdout) / 1024))"
    run loosened as_user weft doctor
)
