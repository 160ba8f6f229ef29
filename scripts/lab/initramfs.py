"""A guest's root file system: cpio archives, which the kernel unpacks one over the other."""

import lzma
import shutil
from pathlib import Path
from typing import Sequence

from .base import ROOT, LabError, cached, digest, run
from .board import Board
from .from_source import guest_root
from .kernel import Kernel

BASE_PACKAGES = ("busybox-static", "libc6", "libstdc++6", "musl", "iputils-ping", "dropbear-bin")
BOOT_MODULES = ("virtio_mmio", "virtio_pci", "virtio_net", "virtio_console", "virtio-rng",
                "9pnet_virtio", "9p")
USB_BOOT_MODULES = ("phy-generic", "dwc2", "cdc_ether", "bcm2835-rng", "9pnet_fd", "9p")
UNUSED = ("./usr/share/doc", "./usr/share/man", "./usr/share/locale", "*/gconv")


def pack(folder: Path, archive: Path) -> None:
    pruned = [word for path in UNUSED for word in ("-path", path, "-prune", "-o")]
    run(["cpio", "--quiet", "-o", "-H", "newc", "-R", "0:0", "-O", archive], cwd=folder,
        input=run(["find", ".", *pruned, "-print"], cwd=folder))


def package_root(board: Board, packages: Sequence[str] = ()) -> Path:
    if board.from_source and packages:
        raise LabError(f"Debian has no packages for {board.name}, so none can be added")
    if board.from_source:
        return guest_root(board)
    return board.archive.tree([*BASE_PACKAGES, *packages])


def packed_root(tree: Path) -> Path:
    return cached(f"cpio/{tree.name}", lambda into: pack(tree, into / "cpio")) / "cpio"


def packed_modules(kernel: Kernel, names: Sequence[str]) -> Path:
    """The modules needed to reach the host, named so that they sort in loading order."""
    def fill(folder: Path) -> None:
        modules = folder / "root/boot-modules"
        modules.mkdir(parents=True)
        plan = "" if (kernel.folder / "vmlinux").exists() else run(
            ["modprobe", "--config", "/dev/null", "--dirname", kernel.folder, "--set-version",
             kernel.release, "--all", "--show-depends", *names])
        paths = [line.removeprefix("insmod ").strip() for line in plan.splitlines()
                 if line.startswith("insmod ")]
        for order, path in enumerate(dict.fromkeys(paths)):
            content = Path(path).read_bytes()
            (modules / f"{order:02}.ko").write_bytes(
                lzma.decompress(content) if path.endswith(".xz") else content)
        pack(folder / "root", folder / "cpio")

    return cached(f"cpio/{kernel.folder.name}-{digest(names)}", fill) / "cpio"


def write_initramfs(work: Path, board: Board, tree: Path, kernel: Kernel,
                    files: dict[str, bytes]) -> Path:
    """`files` maps absolute paths in the guest to the contents of executable files."""
    overlay = work / "overlay"
    shutil.copytree(ROOT / "scripts/guest-root", overlay)
    for name, content in files.items():
        path = overlay / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o755)
    run(["chmod", "-R", "a+rX,go-w", overlay])
    pack(overlay, work / "overlay.cpio")

    modules = packed_modules(kernel, BOOT_MODULES if board.virtio else USB_BOOT_MODULES)
    with open(work / "initramfs", "wb") as initramfs:
        for part in (packed_root(tree), modules, work / "overlay.cpio"):
            initramfs.write(part.read_bytes())
    return work / "initramfs"
