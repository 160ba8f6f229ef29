"""What Debian's packages would give, for an architecture that has only a cross compiler left."""

import os
import shutil
import tempfile
from pathlib import Path

from .base import cached, run, say
from .board import Board
from .debian import Archive, make_links_relative, merge_usr, source

# Dropbear's passwords need libcrypt, of which there is no cross package.
DROPBEAR_OPTIONS = "#define DROPBEAR_SVR_PASSWORD_AUTH 0\n"
DROPBEAR_PROGRAMS = ("dropbear", "dropbearkey")


def build(board: Board, package: str, *lines: str) -> None:
    """Runs shell lines in a copy of the package's source."""
    say(f"building {package} for {board.debian_arch}, once")
    with tempfile.TemporaryDirectory() as work:
        shutil.copytree(source(package, board.debian_suite), work, dirs_exist_ok=True,
                        symlinks=True)
        run(["sh", "-ec", "\n".join(lines)], cwd=work,
            env={"PATH": os.environ["PATH"], "MAKEFLAGS": f"-sj{os.cpu_count()}"})


def cross_files(board: Board, *packages: str) -> Path:
    names = [f"{package}-{board.debian_arch}-cross" for package in packages]
    tree = Archive(board.debian_suite, "amd64").tree(names, dependencies=False)
    return tree / "usr" / board.toolchain


def musl_tree(board: Board) -> Path:
    """As the packages musl, musl-dev and linux-libc-dev."""
    def fill(root: Path) -> None:
        triplet = board.toolchain.replace("gnu", "musl")
        merge_usr(root)
        build(board, "musl",
              f"./configure --target={board.toolchain} --prefix=/usr --enable-wrapper=gcc "
              f"--libdir=/usr/lib/{triplet} --includedir=/usr/include/{triplet}",
              f"make install DESTDIR='{root}'")
        headers = cross_files(board, "linux-libc-dev") / "include"
        for name in ("linux", "asm-generic", f"{board.toolchain}/asm"):
            shutil.copytree(headers / Path(name).name, root / "usr/include" / name)
        make_links_relative(root)

    return cached(f"trees/{board.debian_suite}-{board.debian_arch}-musl", fill)


def guest_root(board: Board) -> Path:
    """The base packages, but for ping."""
    def fill(root: Path) -> None:
        merge_usr(root)
        programs, libraries = root / "usr/bin", root / "usr/lib"
        shutil.copytree(cross_files(board, "libc6", "libgcc-s1", "libstdc++6") / "lib", libraries,
                        dirs_exist_ok=True, symlinks=True)
        for loader in musl_tree(board).glob("usr/lib/ld-musl-*"):
            shutil.copy(loader, libraries)
        make = f"make CROSS_COMPILE={board.toolchain}-"
        build(board, "busybox", "cp debian/config/pkg/static .config",
              f"yes '' | {make} oldconfig", f"{make} busybox", f"cp busybox '{programs}'")
        build(board, "dropbear", f"echo '{DROPBEAR_OPTIONS}' >localoptions.h",
              f"./configure --host={board.toolchain} --disable-zlib --enable-bundled-libtom",
              f"make strip PROGRAMS='{' '.join(DROPBEAR_PROGRAMS)}'",
              f"cp {' '.join(DROPBEAR_PROGRAMS)} '{programs}'")

    return cached(f"trees/{board.debian_suite}-{board.debian_arch}-root", fill)
