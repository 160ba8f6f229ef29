"""musl and busybox with debug information, built once from Debian's source packages."""

import os
import re
import shutil
from pathlib import Path

from lab.base import cached, digest, run
from lab.board import Board
from lab.debian import source

ENVIRONMENT = {"PATH": os.environ["PATH"]}
BUSYBOX_OPTIONS = """BUSYBOX SHOW_USAGE LFS ASH SH_IS_ASH ASH_ECHO ASH_TEST FEATURE_SH_MATH AWK SED
    SORT GREP GZIP GUNZIP BZIP2 SHA256SUM SEQ FIND LS FEATURE_LS_RECURSIVE WC DEBUG""".split()


def debug_musl(board: Board) -> Path:
    """A folder with libc.a and libc.so."""
    def build(folder: Path) -> None:
        shutil.copytree(source("musl", board.debian_suite), folder, dirs_exist_ok=True)
        run(["./configure", f"--target={board.toolchain}", "--enable-debug",
             "LDFLAGS=-Wl,--build-id"], cwd=folder, env=ENVIRONMENT)
        run(["make", "-s", "-j2", "lib/libc.a", "lib/libc.so"], cwd=folder, env=ENVIRONMENT)

    return cached(f"trees/musl-with-debug-{board.name}", build) / "lib"


def debug_busybox(board: Board, *flags: str) -> Path:
    """A shell and some applets that compute, optimised for size as usual."""
    def build(folder: Path) -> None:
        make = ["make", "-s", "-j2", f"CROSS_COMPILE={board.toolchain}-", "SKIP_STRIP=y",
                f"CC={board.toolchain}-gcc {' '.join(flags)}", "EXTRA_LDFLAGS=-Wl,--build-id"]
        shutil.copytree(source("busybox", board.debian_suite), folder, dirs_exist_ok=True)
        run([*make, "allnoconfig"], cwd=folder, env=ENVIRONMENT)
        config = folder / ".config"
        config.write_text(re.sub(rf"# (CONFIG_({'|'.join(BUSYBOX_OPTIONS)})) is not set", r"\1=y",
                                 config.read_text()))
        run([*make, "busybox"], cwd=folder, env=ENVIRONMENT)

    return cached(f"trees/busybox-{board.name}-{digest(flags, BUSYBOX_OPTIONS)}", build) / "busybox"
