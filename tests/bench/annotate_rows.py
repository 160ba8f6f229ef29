"""`annotate` beside `perf annotate`, on the busiest function of a sampled CPython."""

import json
import re
from pathlib import Path
from typing import Iterator

import inputs
from host_rows import against_peer, perf
from lab.base import LabError
from measure import TRACEWIRE, Command, Row, expect_same, output_of

FUNCTION = "_PyEval_EvalFrameDefault"


def check_shares(file: Path, theirs: Command) -> int:
    rows = output_of([TRACEWIRE, "annotate", FUNCTION, "--format", "jsonl", file]).splitlines()
    listing, *rest = map(json.loads, rows)
    shares = {int(address, 16): float(share) for share, address in re.findall(
        rb"(?m)^ +([\d.]+) +: +([0-9a-f]+): ", output_of(theirs))}
    ours = {int(row["address"], 16): 100 * row["self"] / listing["self"] for row in rest
            if row["type"] == "instruction" and int(row["address"], 16) in shares}
    expect_same("the numbers of instructions", len(ours), len(shares))
    if max(abs(ours[address] - share) for address, share in shares.items()) > 0.0051:
        raise LabError(f"the shares of {FUNCTION} in {file} differ")
    return len(ours)


def annotate() -> Iterator[Row]:
    file = inputs.many_samples(inputs.NATIVE)
    theirs = perf(file, "annotate", "--stdio", "-s", FUNCTION)
    label = (f"{check_shares(file, theirs):,} instructions, "
             f"{inputs.info(file)['records']:,} DWARF samples, x86_64")
    yield from against_peer("`annotate` / `perf annotate --stdio`", label, file,
                            ["annotate", FUNCTION], theirs, 10)
