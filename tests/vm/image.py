"""Makes a guest's initramfs: BusyBox, Weft, the scenarios, their programs and all libraries."""

import functools
import platform
import re
import shutil
import subprocess
from pathlib import Path

from support import TESTS, WEFT, compile_to, run

HERE = TESTS / "vm"
FILES = TESTS.parent / "build-vm"
# glibc loads it with dlopen, to end a thread.
UNDECLARED_LIBRARIES = ["libgcc_s.so.1"]


class Toolchain:
    """Builds programs for an architecture, and knows where its files are."""

    def __init__(self, architecture, folder):
        self.architecture = architecture
        self.folder = folder
        self.triplet = f"{architecture.machine}-linux-gnu"
        self.tools = FILES / architecture.name / "root"
        is_native = architecture.machine == platform.machine()
        self.libraries = Path("/") if is_native else self.tools
        self.cross_build = FILES / architecture.name / "build"
        self.weft = WEFT if is_native else self.cross_build / "src/cli/weft"

    @functools.cache
    def build(self, source, flags):
        output = self.folder / str(len(list(self.folder.iterdir())))
        compiler = f"{self.triplet}-gcc"
        if flags[:1] == ("clang",):
            compiler, flags = "clang", (f"--target={self.triplet}", *flags[1:])
        return compile_to(output, TESTS.parent / source, *flags, compiler=compiler)

    def find_library(self, name):
        folders = (self.libraries / lib / self.triplet for lib in ("lib", "usr/lib"))
        found = [folder / name for folder in folders if (folder / name).exists()]
        assert found, f"{name} is not under {self.libraries}"
        return found[0]


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    destination.chmod(0o755)


def place_library(toolchain, root, name):
    destination = root / "lib" / toolchain.triplet / name
    if not destination.exists():
        place_program(toolchain, root, toolchain.find_library(name), destination)


def place_program(toolchain, root, source, destination):
    place(source, destination)
    headers = run("readelf", "--dynamic", "--program-headers", source).stdout
    for loader in re.findall(r"program interpreter: /(.*)\]", headers):
        place(toolchain.find_library(Path(loader).name), root / loader)
    for name in re.findall(r"Shared library: \[(.*)\]", headers):
        place_library(toolchain, root, name)


def place_scenario(toolchain, root, scenario):
    folder = root / "scenarios" / scenario.name
    place(scenario.path, folder / "scenario.sh")
    for name, source, flags in scenario.programs(toolchain.architecture):
        place_program(toolchain, root, toolchain.build(source, flags), folder / name)
    for name in sum(scenario.declared("unit"), []):
        place_program(toolchain, root, toolchain.cross_build / "tests/unit" / name, folder / name)


def make_image(toolchain, scenarios, folder):
    root = folder / "root"
    place(HERE / "init.sh", root / "init")
    place(HERE / "helpers.sh", root / "helpers.sh")
    place(toolchain.tools / "bin/busybox", root / "bin/busybox")
    place_program(toolchain, root, toolchain.tools / "usr/bin/setpriv", root / "usr/bin/setpriv")
    place_program(toolchain, root, toolchain.weft, root / "usr/bin/weft")
    for name in UNDECLARED_LIBRARIES:
        place_library(toolchain, root, name)
    for scenario in scenarios:
        place_scenario(toolchain, root, scenario)

    paths = sorted(root.rglob("*"))
    for path in paths:
        path.chmod(0o755)
    names = "\n".join(str(path.relative_to(root)) for path in paths)
    image = folder / "initramfs"
    with image.open("wb") as output:
        command = ["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"]
        subprocess.run(command, input=names.encode(), stdout=output, cwd=root, check=True)
    shutil.rmtree(root)
    return image
