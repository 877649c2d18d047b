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

# quietly COMMAND...: shows the output only of a failure, and in one piece.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    printf '%s\n' "$output"
    return 1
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

# Node.js from elsewhere brings its own npm, with which Debian's would conflict.
install_viewer_packages() {
    command -v npm >/dev/null || scripts/install scripts/packages/viewer.txt
    [[ viewer/node_modules/.package-lock.json -nt viewer/package-lock.json ]] && return
    say "Installing the packages of viewer/package-lock.json with npm, in viewer/node_modules"
    (cd viewer && quietly npm ci --ignore-scripts --no-audit --no-fund)
}

# configure FOLDER [MESON_OPTION...]: sets a build folder up, or applies the options to it.
configure() {
    local folder=$1
    shift
    local options=("-Dwerror=${WEFT_WERROR:-false}" -Dviewer=enabled "$@")
    if [[ -e $folder/build.ninja ]]; then
        meson configure "$folder" "${options[@]}"
    else
        meson setup "$folder" "${options[@]}"
    fi
}

# build FOLDER [MESON_OPTION...]: leaves the program at FOLDER/weft.
build() {
    [[ " $* " == *" -Dviewer=disabled "* ]] || install_viewer_packages
    say "Building $1/weft"
    quietly configure "$@"
    ninja -C "$1"
    # Not a symbolic link, which setcap would refuse.
    ln --force "$1/src/cli/weft" "$1/weft"
}
