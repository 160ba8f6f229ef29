"""The row about short names, against our own table with whole ones."""

import tempfile
from pathlib import Path
from typing import Iterator

import inputs
from lab.base import ROOT, LabError, run
from measure import TRACEWIRE, Row, output_of, race, time_row


def names() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "clang.twr"
        run([TRACEWIRE, "record", "-e", "cpu-clock", "-g", "-o", file, "--", "clang++", "-O2", "-c",
             ROOT / "tests/programs/matching_lines.cc", "-o", file.with_suffix(".o")])
        lines = output_of([TRACEWIRE, "profile", file]).decode().splitlines()
        if max(map(len, lines)) > 120:
            raise LabError("a row of clang's profile is wider than 120 columns")
        short, whole = race([TRACEWIRE, "profile", file],
                            [TRACEWIRE, "profile", file, "--full-names"])
        yield time_row("`profile` / ours with `--full-names`",
                       f"{inputs.info(file)['records']:,} samples of clang", short, whole, 0.8)
