"""`make demo`, without its installing."""

from pathlib import Path

import pytest

from harness import ROOT, SMALL_BOARDS
from lab.base import run

OTHERS = ("qemu-x86_64", "qemu-arm", "qemu-s390x", "qemu-riscv64", *SMALL_BOARDS,
          "qemu-armel-v5")


@pytest.mark.parametrize(
    "board", ["qemu-arm64", *(pytest.param(board, marks=pytest.mark.full) for board in OTHERS)])
def test_demo(board):
    output = run([ROOT / "scripts/demo", board])
    assert "sched_switch: prev_comm=" in output
    assert "page-faults" in output
    assert any("checksum_block" in line and "inlined" in line for line in output.splitlines())
    page = output.splitlines()[-1].removeprefix("Open ").removesuffix(" in a browser.")
    assert "</html>" in Path(page).read_text()
