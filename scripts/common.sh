# shellcheck shell=bash
# What the scripts share. Sourcing it makes the top of the checkout the working directory.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# Debian keeps bpftool in /usr/sbin, which is not on an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say() {
    printf '==> %s\n' "$*" >&2
}

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# as_root COMMAND...
as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this step needs root, and sudo is not installed: $*"
    fi
}

# configure FOLDER [MESON_OPTION...]: sets a build folder up, or applies the options to it.
configure() {
    local folder=$1
    shift
    if [[ ! -e $folder/build.ninja ]]; then
        meson setup "$folder" "$@"
    elif (($#)); then
        meson configure "$folder" "$@"
    fi
}
