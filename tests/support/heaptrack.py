"""Runs heaptrack, and reads its answers without what it allocates for itself."""

import subprocess
from collections import Counter
from pathlib import Path
from typing import Sequence

# It brings libstdc++, whose pool for exceptions it records.
OWN_BLOCK = 72704


class Heaptrack:
    """For programs that do not use libstdc++ themselves."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def around(self, command: Sequence[object]) -> list[str]:
        return ["heaptrack", "--output", str(self.folder / "heaptrack"), *map(str, command)]

    def _lines(self, *options: str) -> list[tuple[str, int]]:
        answer = self.folder / "answer"
        subprocess.run(["heaptrack_print", "--file", next(self.folder.glob("heaptrack.*")),
                        "--print-peaks=0", "--print-allocators=0", "--print-temporary=0",
                        *options, answer], check=True, capture_output=True)
        pairs = (line.rsplit(None, 1) for line in answer.read_text().splitlines())
        return [(key, int(number)) for key, number in pairs]

    def _stacks(self, cost: str) -> list[tuple[str, int]]:
        return self._lines("--flamegraph-cost-type", cost, "--print-flamegraph")

    def sizes(self) -> Counter[int]:
        counts = Counter({int(size): count for size, count in self._lines("--print-histogram")})
        return counts - Counter([OWN_BLOCK])

    def peak(self) -> int:
        return sum(size for _, size in self._stacks("peak")) - OWN_BLOCK

    def calls_under(self, function: str) -> int:
        return sum(count for stack, count in self._stacks("allocations")
                   if function in (frame.split(" (")[0] for frame in stack.split(";")))
