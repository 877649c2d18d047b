"""What the tests of waits, spin and deadlocks share."""

import functools
from pathlib import Path

from namespaces import with_private_mount
from support import WORKLOADS, need, run


@functools.cache
def without_libc_symbols():
    """A prefix under which Weft finds no debug information for libc, as on most machines."""
    folder = "/usr/lib/debug"
    # Names that other tests left in the cache would give the symbols away.
    return [*with_private_mount("-t", "tmpfs", "none", folder), "env", f"XDG_CACHE_HOME={folder}"]


def build_rust(folder, source, *flags):
    need("rustc")
    output = folder / Path(source).stem
    run("rustc", "--edition", "2021", "-g", *flags, WORKLOADS / source, "-o", output)
    return output


def source_line(row, prefix=""):
    """The text at a row's `file` and `line`, or at those of its waker_ or holder_."""
    return Path(row[prefix + "file"]).read_text().splitlines()[row[prefix + "line"] - 1]


def evidence(finding, role):
    return [row for row in finding["evidence"] if row["role"] == role]
