"""The guests. As a program, it prints the architecture and kernel of those named, or of all."""

import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    name: str  # Debian's
    machine: str  # uname's
    console: str
    qemu_options: tuple


AMD64 = Architecture("amd64", "x86_64", "ttyS0", ("-cpu", "qemu64"))
# QEMU's own way to sign pointers is far faster than the architecture's.
ARM64 = Architecture("arm64", "aarch64", "ttyAMA0",
                     ("-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off"))


@dataclass(frozen=True)
class Guest:
    name: str
    architecture: Architecture
    kernel: str  # Debian's meta package
    release: str  # how `uname -r` begins
    cpus: str = "2"  # QEMU's -smp
    offline_cpus: tuple = ()


GUESTS = {
    guest.name: guest
    for guest in (
        Guest("x86-6.1", AMD64, "linux-image-cloud-amd64", "6.1."),
        Guest("x86-6.12", AMD64, "linux-image-6.12-cloud-amd64", "6.12."),
        Guest("sockets", AMD64, "linux-image-cloud-amd64", "6.1.", "16,sockets=2,cores=8", (5,)),
        Guest("arm64-6.1", ARM64, "linux-image-cloud-arm64", "6.1."),
        Guest("arm64-6.12", ARM64, "linux-image-6.12-cloud-arm64", "6.12."),
    )
}

if __name__ == "__main__":
    for name in sys.argv[1:] or GUESTS:
        if name not in GUESTS:
            sys.exit(f"there is no guest {name}; there are: {' '.join(GUESTS)}")
        print(GUESTS[name].architecture.name, GUESTS[name].kernel)
