"""Judges `annotate` by objdump and by `profile`."""

import re
import subprocess
from bisect import bisect_left
from collections import Counter


def listings(rows):
    """Each listing of `annotate --format jsonl`, with its lines and instructions."""
    result = []
    for row in rows:
        if row["type"] == "listing":
            result.append({**row, "line": [], "instruction": []})
        else:
            result[-1][row["type"]].append(row)
    return result


def addresses(listing):
    return [int(row["address"], 16) for row in listing["instruction"]]


def objdump(toolchain, file, *options):
    """Each address's text."""
    text = subprocess.check_output([f"{toolchain}-objdump", "-dzw", "--no-show-raw-insn", *options,
                                    file], text=True)
    return {int(address, 16): code for address, code in re.findall(r"(?m)^ *(\w+):\t(.*)", text)}


def function_sizes(file):
    """By address, without Thumb's bit."""
    table = subprocess.check_output(["readelf", "-sW", file], text=True)
    return {int(address, 16) & ~("$t" in table): int(size, 0) for address, size in re.findall(
        r"(?m)^ *\d+: (\w+) +([1-9]\w*|0x\w+) FUNC +\w+ +\w+ +\d+ ", table)}


def jump_target(text):
    """Where objdump says that a direct jump or call leads."""
    jump = re.match(r"(?:bnd |addr32 |data16 |rex.W |[cd]s )*"
                    r"(?:j|b|call|loop|xbegin|[ct]bn?z|cl?g?[ri]j)"
                    r"[^#@;(]*?[\s,]([0-9a-f]+) <[^>]*>\s*(//.*)?$", text)
    return int(jump[1], 16) if jump else None


def check_addresses(listing, theirs, order, sizes):
    """`order` is the sorted addresses of `theirs`, which is what objdump lists."""
    ours, last = addresses(listing), listing["instruction"][-1]
    end = ours[0] + sizes[ours[0]] if ours[0] in sizes else ours[-1] + last["size"]
    if "inlined_in" in listing or "is_part" in listing:
        assert set(ours) <= theirs.keys(), listing["function"]
    else:
        whole = order[bisect_left(order, ours[0]):bisect_left(order, end)]
        assert ours == whole, listing["function"]


def before_s390x_trap(listing):
    """objdump takes four bytes for this trap of two, and then lists what are no instructions."""
    texts = [row["text"] for row in listing["instruction"]]
    if ".short 0x0000" not in texts:
        return listing
    return {**listing, "is_part": True,
            "instruction": listing["instruction"][:texts.index(".short 0x0000") + 1]}


def check_against_objdump(found, toolchain, file):
    """The addresses, which of them are data, and every jump's target."""
    theirs, sizes = objdump(toolchain, file), function_sizes(file)
    order = sorted(theirs)
    for listing in map(before_s390x_trap, found) if "s390x" in toolchain else found:
        check_addresses(listing, theirs, order, sizes)
        for address, row in zip(addresses(listing), listing["instruction"]):
            text = theirs[address]
            assert row["text"].startswith(".") or not text.startswith((".word", ".short")), row
            if jump_target(text) is not None and not row["text"].startswith("."):
                assert row.get("jumps_to") == hex(jump_target(text)), (row, text)
                assert row["text"].endswith(" " + row["jumps_to"]), row
            elif "jumps_to" in row:  # RISC-V's far calls are in a comment
                assert row["jumps_to"][2:] in text, (row, text)


def check_against_profile(tracewire, functions, *options):
    """Self and total weights, of functions that may be inlined in several places."""
    own, total = Counter(), Counter()
    for line in tracewire("profile", "--format", "folded", *options).stdout.splitlines():
        stack, weight = line.rpartition(" ")[0], int(line.split()[-1])
        names = [re.sub(r"_\[[ik]\]$", "", name) for name in stack.split(";")[1:]]
        own[names[-1]] += weight
        total.update(dict.fromkeys(names, weight))
    for function in functions:
        rows = [row for row in tracewire.jsonl("annotate", function, *options)
                if row["type"] == "instruction"]
        assert sum(row["self"] for row in rows if row["function"] == function) == own[function]
        assert sum(row["total"] for row in rows) == total[function] > 0
