"""Sets the rules that come from following instructions against a compiler's unwind tables."""

import re
from pathlib import Path

from harness import BUILD, Board
from stack_oracle import tool

COMPARE_RULES = BUILD / "host/compare_rules"
INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)(.*)", re.M)
CALLS = re.compile(r"bl|blx|blr|call")
PADDING = re.compile(r"nop.*|\.\w+|cs|data16|xchg|udf")


def places(board: Board, file: Path) -> str:
    """Every instruction that objdump finds, and every return address."""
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
