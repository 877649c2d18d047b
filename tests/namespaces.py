"""Prefixes that give a command its own view of the machine, and leave the real one as it is."""

import shlex

from support import need, run, unavailable


def working(prefix):
    probe = run(*prefix, "true", status=None)
    if probe.returncode != 0:
        unavailable(f"namespaces cannot be made here: {probe.stderr}")
    return prefix


def in_namespaces(*unshare_options):
    need("unshare")
    return working(["unshare", *unshare_options])


def with_private_mount(*mount_arguments):
    need("mount")
    mount = shlex.join(["mount", *map(str, mount_arguments)])
    private = in_namespaces("--mount", "--propagation", "private")
    return working([*private, "sh", "-c", f'{mount} && exec "$@"', "sh"])
