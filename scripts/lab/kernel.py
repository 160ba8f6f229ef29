"""A board's kernel: one of Debian's, or one built from the board's kernel.config."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .base import ROOT, LabError, cached, digest, run, say
from .board import Board
from .debian import Archive, merge_usr

SUITES = {
    "5.10": "bullseye",
    "6.1": "bookworm",
    "6.12": "bookworm-backports",
    "7.3": "trixie-backports",
}
# The other drivers are for hardware that no guest has, and indexing them takes long.
KEPT_DRIVERS = {"block", "char", "crypto", "net", "s390", "usb", "vhost", "virtio"}


@dataclass(frozen=True)
class Kernel:
    """A folder with `image`, lib/modules/RELEASE and, if it was built here, `vmlinux`."""

    folder: Path
    archive: Archive

    @property
    def image(self) -> Path:
        return self.folder / "image"

    @property
    def release(self) -> str:
        return next((self.folder / "lib/modules").iterdir()).name

    def device_tree(self, name: str) -> Path:
        return next(self.folder.rglob(name))

    def debug_root(self) -> Path:
        """A root with the kernel's debug package: up to 1 GB to fetch, and 6 GB unpacked."""
        return self.archive.tree([f"linux-image-{self.release}-dbg"], dependencies=False)

    def vmlinux(self) -> Path:
        if (self.folder / "vmlinux").exists():
            return self.folder / "vmlinux"
        return self.debug_root() / f"usr/lib/debug/boot/vmlinux-{self.release}"


def unpack_stock(archive: Archive, series: str, flavour: str, folder: Path) -> None:
    package = archive.newest(rf"linux-image-{re.escape(series)}\.[\d.]+[-+][a-z\d.]+-{flavour}")
    release = package.removeprefix("linux-image-")
    parts = [name for name in archive.apt("apt-cache", "pkgnames", "linux-").split()
             if name in (f"linux-binary-{release}", f"linux-modules-{release}",
                         f"linux-base-{release}")]
    merge_usr(folder)
    archive.unpack([package, *parts], folder)

    modules = folder / "lib/modules" / release
    images = [*modules.glob("vmlinu[xz]"), *folder.glob("boot/vmlinu[xz]-*")]
    shutil.copy(images[0], folder / "image")
    for driver in (modules / "kernel/drivers").iterdir():
        if driver.is_dir() and driver.name not in KEPT_DRIVERS:
            shutil.rmtree(driver)
    for unused in ("sound", "drivers/net/wireless", "drivers/net/ethernet"):
        shutil.rmtree(modules / "kernel" / unused, ignore_errors=True)
    run(["depmod", "--basedir", folder, release])


def wanted_options(board: Board) -> str:
    return "".join((ROOT / name).read_text() for name in board.kernel_config.split())


def build_from_source(archive: Archive, series: str, board: Board, folder: Path) -> None:
    work = folder / "work"
    work.mkdir()
    archive.unpack([f"linux-source-{series}"], work)
    say(f"building Linux {series} for {board.name}, once; this takes some minutes")
    run(["tar", "-xf", f"usr/src/linux-source-{series}.tar.xz", "--strip-components=1"], cwd=work)

    def make(*targets: str) -> str:
        cross = {"ARCH": board.kernel_arch, "CROSS_COMPILE": f"{board.toolchain}-"}
        return run(["make", "-s", f"-j{os.cpu_count()}", *targets], cwd=work,
                   env={"PATH": os.environ["PATH"], **(cross if board.kernel_arch else {})})

    wanted = wanted_options(board)
    make("tinyconfig")
    with open(work / ".config", "a") as config:
        config.write(wanted)
    make("olddefconfig")
    dropped = set(wanted.splitlines()) - set((work / ".config").read_text().splitlines())
    if dropped:
        raise LabError(f"Linux {series} dropped {' '.join(dropped)} of {board.kernel_config}")
    make(Path(board.kernel_image).name)
    if board.device_tree:
        make(board.device_tree)
        shutil.copy(next(work.glob(f"arch/*/boot/dts/**/{board.device_tree}")), folder)

    (folder / "lib/modules" / make("kernelrelease").strip()).mkdir(parents=True)
    shutil.copy(work / board.kernel_image, folder / "image")
    (work / "vmlinux").rename(folder / "vmlinux")
    shutil.rmtree(work)


def kernel_for(board: Board, name: str = "") -> Kernel:
    """`name` is a series with an optional variant, as in 6.12, 6.12-16k and 6.12-rt."""
    name = name or board.kernel
    series, dash, variant = name.partition("-")
    if series not in SUITES:
        raise LabError(f"no kernel is named '{name}'; the series are {', '.join(SUITES)}")
    suite = board.kernel_suite if board.kernel_suite and name == board.kernel else SUITES[series]
    archive = Archive(suite, "amd64" if board.kernel_config else board.debian_arch)
    if board.kernel_config:
        key = digest(wanted_options(board))
        folder = cached(f"kernels/{series}-{board.name}-{key}",
                        lambda into: build_from_source(archive, series, board, into))
    else:
        flavour = (f"rt-{board.kernel_flavour}" if variant == "rt"
                   else board.kernel_flavour + dash + variant)
        folder = cached(f"kernels/{series}-{flavour}",
                        lambda into: unpack_stock(archive, series, flavour, into))
    return Kernel(folder, archive)
