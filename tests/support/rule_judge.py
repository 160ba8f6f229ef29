"""Sets the rules that come from following instructions against a compiler's unwind tables."""

import re
from pathlib import Path
from typing import Iterator

from harness import BUILD, Board
from stack_oracle import tool

COMPARE_RULES = BUILD / "host/compare_rules"
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)(.*)", re.M)
CALLS = re.compile(r"bl|blx|blr|call")
# The instruction after one of these belongs to it, and no interrupt finds a thread there.
MIPS_BRANCHES = re.compile(r"b(?!reak).*|j.*")
MIPS_CALLS = re.compile(r"bal|jalr?")
# musl's inline assembly moves the stack pointer here, unknown to the tables.
MIPS_LONG_SYSTEM_CALL = re.compile(
    r"(?<=addiu\tsp,sp,-32\n)(.*\t(sw|li|move|addu)\t.*\n){1,5}.*\tsyscall\n.*addiu\tsp,sp,32\n")
PADDING = re.compile(r"nop.*|\.\w+|cs|data16|xchg|udf")


def mips_places(listing: str) -> Iterator[str]:
    previous = ""
    for address, _, name, _ in INSTRUCTION.findall(MIPS_LONG_SYSTEM_CALL.sub("", listing)):
        if not PADDING.fullmatch(name) and not MIPS_BRANCHES.fullmatch(previous):
            yield f"{address} 0\n"
        if MIPS_CALLS.fullmatch(name):
            yield f"{int(address, 16) + 8:x} 1\n"
        previous = name


def places(board: Board, file: Path) -> str:
    """Every instruction that objdump finds, and every return address."""
    if "mips" in board.toolchain:
        return "".join(mips_places(tool(f"{board.toolchain}-objdump", "-dzw", "-j", ".text", file)))
    listing = tool(f"{board.toolchain}-objdump", "-d", "-w", "-j", ".text", file)
    lines = []
    for address, code, name, _ in INSTRUCTION.findall(listing):
        if not PADDING.fullmatch(name):
            lines.append(f"{address} 0\n")
        if CALLS.fullmatch(name):
            lines.append(f"{int(address, 16) + len(code.replace(' ', '')) // 2:x} 1\n")
    return "".join(lines)


def verdicts(machine: str, stripped: Path, whole: Path, wanted: str) -> list[list[str]]:
    """Rows of address, whether it is a return address, verdict, and the two rules."""
    return [line.split() for line in
            tool(COMPARE_RULES, machine, stripped, whole, text=wanted).splitlines()]
