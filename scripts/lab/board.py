"""Reads boards/NAME/board.mk, and builds a board's agent."""

import fcntl
import functools
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from .base import BUILD, ROOT, LabError, run
from .debian import Archive, command_in

# QEMU's arguments for a clock that counts instructions, at 2 ns each.
STEADY_CLOCK = ("-icount", "shift=1")


def read_settings(path: Path) -> dict[str, str]:
    settings = {}
    for line in path.read_text().splitlines():
        line = line.partition("#")[0].strip()
        if line.startswith("include "):
            settings.update(read_settings(ROOT / line.split()[1]))
        elif line:
            name, _, value = line.partition("=")
            settings[name.strip().lower()] = value.strip()
    return settings


def board_names() -> list[str]:
    return sorted(path.parent.name for path in ROOT.glob("boards/*/board.mk"))


def default_suite() -> str:
    """A guest's libc must be no older than the one that this machine's compilers link with."""
    codename = platform.freedesktop_os_release().get("VERSION_CODENAME")
    return "bookworm" if codename == "bookworm" else "trixie"


@dataclass(frozen=True)
class Board:
    name: str
    debian_arch: str
    toolchain: str
    packages: str
    qemu: str
    qemu_package: str
    console: str
    kernel_flavour: str
    debian_suite: str = default_suite()
    agent: str = ""
    agent_flags: str = ""
    from_source: str = ""
    virtio: str = ""
    pci_slot: str = ""
    most_cpus: str = ""
    memory: str = ""
    cmdline: str = ""
    kernel: str = "6.12"
    kernel_suite: str = ""
    kernel_arch: str = ""
    kernel_config: str = ""
    kernel_image: str = ""
    device_tree: str = ""

    @staticmethod
    def named(name: str) -> "Board":
        if name not in board_names():
            raise LabError(f"no board is named '{name}'; the boards are {', '.join(board_names())}")
        return Board(name, **read_settings(ROOT / "boards" / name / "board.mk"))

    @property
    def archive(self) -> Archive:
        return Archive(self.debian_suite, self.debian_arch)

    def qemu_command(self) -> list[str]:
        """Under Debian 12's own QEMU, a CPU can miss that another has patched the kernel's code."""
        program, *arguments = self.qemu.split()
        suite = "bookworm-backports" if default_suite() == "bookworm" else default_suite()
        tree = Archive(suite, "amd64").tree([self.qemu_package])
        return [*command_in(tree, program), "-L", f"{tree}/usr/share/qemu",
                "-L", f"{tree}/usr/share/seabios", *arguments]


@functools.cache
def make(*arguments: str) -> None:
    """Runs make once for these arguments, and never two at a time in one checkout."""
    BUILD.mkdir(parents=True, exist_ok=True)
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MAKELEVEL", "BOARD")}
    with open(BUILD / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(["make", f"-sj{os.cpu_count()}", f"O={os.path.relpath(BUILD, ROOT)}", *arguments],
            cwd=ROOT, env=environment)


def build_agent(board: str, defconfig: Path | None = None) -> Path:
    """With a defconfig, the agent gets a build folder of its own."""
    if not defconfig:
        make(f"BOARD={board}")
        return BUILD / board / "tracewire-agent"
    folder = BUILD / "configs" / defconfig.name.removesuffix("_defconfig")
    make(f"BOARD={board}", f"O={os.path.relpath(folder, ROOT)}",
         f"DEFCONFIG={os.path.relpath(defconfig, ROOT)}")
    return folder / board / "tracewire-agent"
