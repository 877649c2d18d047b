# shellcheck shell=dash
# guests: x86-* arm64*
# program: holds tests/vm/holds.c
uname -r >release
record holds -- holds
set_paranoid 2
record capable_at_2 as_capable -- holds
