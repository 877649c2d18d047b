"""Boots a guest, which has no network and no disk, and takes its results from its console."""

import base64
import io
import re
import subprocess
import tarfile

from image import FILES

# Only turns a hang into a failure.
BOOT_TIMEOUT_S = 900
RESULTS = re.compile(rb"^results begin\s(.*)^results end", re.MULTILINE | re.DOTALL)


def qemu_command(guest, image):
    architecture = guest.architecture
    offline = ",".join(map(str, guest.offline_cpus))
    return [
        f"qemu-system-{architecture.machine}",
        *architecture.qemu_options,
        # With a thread for each CPU, Linux 6.12 can crash while it patches its own code.
        *("-accel", "tcg,thread=single", "-smp", guest.cpus, "-m", "1536"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot"),
        *("-kernel", FILES / architecture.name / guest.kernel, "-initrd", image),
        "-append",
        f"console={architecture.console} quiet panic=-1 cryptomgr.notests offline_cpus={offline}",
    ]


def boot(guest, image, folder):
    """Returns the folder that holds a folder for each scenario."""
    console = folder / "console.log"
    with console.open("wb") as output:
        subprocess.run(qemu_command(guest, image), stdin=subprocess.DEVNULL, stdout=output,
                       stderr=output, timeout=BOOT_TIMEOUT_S, check=False)
    image.unlink()
    found = RESULTS.search(console.read_bytes())
    assert found, f"{guest.name} gave no results:\n{console.read_text(errors='replace')[-4000:]}"
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(found[1]))) as archive:
        archive.extractall(folder, [member for member in archive if member.isfile()])
    return folder / "results"
