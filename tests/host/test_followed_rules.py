"""At every instruction, following the code gives the rule that the compiler's table has."""

from collections import Counter

import pytest

from debug_builds import debug_busybox, debug_musl
from harness import Board, compile_program, make
from rule_judge import places, verdicts
from stack_oracle import tool

MACHINES = {"qemu-arm": "armv7l", "qemu-arm64": "aarch64", "qemu-x86_64": "x86_64",
            "qemu-mips": "mips", "qemu-mipsel": "mips"}


def judge(board, whole, tmp_path):
    """Returns the verdicts' counts at return addresses, and at all instructions."""
    make("compare-rules")
    stripped = tmp_path / "stripped"
    tool(f"{board.toolchain}-strip", "-o", stripped, whole)
    rows = verdicts(MACHINES[board.name], stripped, whole, places(board, whole))
    print(*(" ".join(row) for row in rows if row[2] in ("different", "unknown")), sep="\n")
    return [Counter(row[2] for row in rows if row[1] == in_call) for in_call in "10"]


@pytest.mark.parametrize("board, build", [
    ("qemu-arm", "gcc -mthumb"), ("qemu-arm", "gcc -marm"), ("qemu-arm", "gcc -O0"),
    ("qemu-arm", "clang -mthumb"), ("qemu-arm", "clang -marm"), ("qemu-arm64", "gcc -Os"),
    ("qemu-x86_64", "gcc -Os"), ("qemu-mips", "gcc -O2"), ("qemu-mips", "gcc -Os"),
    ("qemu-mipsel", "gcc -no-pie")])
def test_the_calls_of_a_test_program(tmp_path, board, build):
    board, (compiler, flag) = Board.named(board), build.split()
    program = compile_program(board, "hard_stacks.c", flag, compiler=compiler)
    at_calls, _ = judge(board, program, tmp_path)
    assert at_calls["same"] > 50 and set(at_calls) <= {"same", "other-register"}


@pytest.mark.full
@pytest.mark.parametrize("board, build", [
    ("qemu-arm", debug_busybox), ("qemu-mipsel", debug_busybox),
    *((board, debug_musl) for board in MACHINES if board != "qemu-mipsel")])
def test_all_of_busybox_and_musl(tmp_path, board, build):
    """The tables themselves err in some epilogues, and in musl's assembly for x86."""
    board = Board.named(board)
    file = build(board)
    for counts in judge(board, file / "libc.so" if file.is_dir() else file, tmp_path):
        assert counts["same"] > 0.98 * counts.total() > 2000
        assert counts["different"] + counts["unknown"] <= counts.total() / 500
