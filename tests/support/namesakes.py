"""Builds tests/programs/namesakes, and makes recordings with its true call chains and weights."""

import shutil
import subprocess

from harness import ROOT
from scenario import MS, Machine, message, save

SOURCES = ROOT / "tests/programs/namesakes"


def build(folder, *flags, compilers=("gcc", "g++"), name="app", edit=lambda path, text: text):
    """`edit` may change each source first."""
    shutil.copytree(SOURCES, folder)
    objects = []
    for path in sorted(folder.rglob("*.*")):
        path.write_text(edit(str(path.relative_to(folder)), path.read_text()))
    for path in sorted(folder.rglob("*.c*")):
        objects.append(path.with_suffix(".o"))
        subprocess.run([compilers[path.suffix == ".cc"], "-O2", "-g", *flags, "-c", path.name],
                       cwd=path.parent, check=True)
    subprocess.run([compilers[1], "-O2", "-g", *flags, "-no-pie", *objects, "-o", folder / name],
                   check=True)
    return folder / name


def record(program, file):
    """A weight of 1 becomes a millisecond."""
    board, start = Machine(names={1: "app"}), 0x400000
    printed = subprocess.run([program], check=True, capture_output=True, text=True).stdout
    for time, line in enumerate(printed.splitlines()):
        weight, *chain = line.split()
        chain = [address for address in chain if int(address, 16) < 2 * start]
        board.functions.update({address: int(address, 16) - 8 for address in chain})
        board.sample(time * MS, 0, 1, tuple(reversed(chain)), period=int(weight) * MS)
    board.messages.append(message(bytes(program), map={"pid": 1, "start": start, "end": 2 * start}))
    return save(file, board)
