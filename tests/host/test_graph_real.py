"""`graph` against the kernel's own text for the same records."""

import re
import struct
import subprocess
from collections import defaultdict

import pytest

from lab.peers import peer
from real_recordings import kernel_text

# Return addresses need a kernel that takes long to build, so that recording is the corpus's.
FILES = ("x86_64-graph.twr", "arm-graph.twr", "s390x-graph.twr", "ftrace/x86_64-retaddr.dat")
KERNEL_LINE = re.compile(r" *(?P<time>[\d.]+) \| +(?P<cpu>\d+)\) +.*?-(?P<tid>\d+) +\|"
                         r"[ +!#*@$]*(?P<micros>[\d.]+)?(?: us)? *\|  (?P<indent> *)(?P<code>.*)")
PAGE_SIZE, LOST_FLAG = 4096, 1 << 31


def kernel_calls(path):
    """Each task's calls, in the order of their entries."""
    calls, open_calls = defaultdict(list), {}
    lines = kernel_text(path.stem, path.parent).split("\n")
    for line in filter(None, map(KERNEL_LINE.match, lines)):
        tid, depth = int(line["tid"]), len(line["indent"]) // 2
        if line["code"].startswith("}"):
            call = open_calls.pop((tid, depth))
        else:
            call = {"function": re.match(r"[\w.]+", line["code"])[0], "depth": depth,
                    "cpu": int(line["cpu"]), "seconds": float(line["time"])}
            if site := re.search(r"<-([\w.]+\+0x\w+)", line["code"]):
                call["site"] = site[1]
            calls[tid].append(call)
            open_calls[tid, depth] = call
        call["micros"] = line["micros"]
        if value := re.search(r"ret=(0x\w+)", line["code"]):
            call["value"] = value[1]
    return calls


def our_calls(tracewire, path):
    calls = defaultdict(list)
    for item in tracewire.jsonl("graph", path):
        if item["type"] == "call":
            calls[item["tid"]].append(item)
    return calls


@pytest.mark.parametrize("name", FILES)
def test_nesting_and_durations_are_the_kernels(tracewire, real, name):
    expected = kernel_calls(real(name))
    found = our_calls(tracewire, real(name))
    assert found.keys() == expected.keys()
    for tid, calls in expected.items():
        assert len(found[tid]) == len(calls)
        for ours, theirs in zip(found[tid], calls):
            assert [ours[key] for key in ("function", "depth", "cpu")] == \
                [theirs[key] for key in ("function", "depth", "cpu")]
            assert ours["time"] / 1e9 == pytest.approx(theirs["seconds"], abs=1.1e-6, rel=0)
            assert ours.get("returns_to", ours.get("call_site")) == theirs.get("site")
            if theirs["micros"]:
                # The kernel cuts a duration to seven digits.
                assert "{}.{:03}".format(*divmod(ours["duration"], 1000)).startswith(
                    theirs["micros"])
            else:
                assert "duration" not in ours
            if "value" in theirs:
                assert ours["return_value"] == theirs["value"]


def drop_page(source, path, number, flagged):
    """Empties one page of the busiest CPU, and may flag the next as the kernel would."""
    subprocess.run([peer("trace-cmd"), "convert", "-i", source, "-o", path, "--file-version", "6"],
                   check=True, capture_output=True)
    data = bytearray(path.read_bytes())
    order, commit = "<>"[data[12]], "<>"[data[12]] + {4: "I", 8: "Q"}[data[13]]
    table = data.rindex(b"flyrecord\0") + len(b"flyrecord\0")
    offset, _ = max(struct.iter_unpack(order + "QQ", data[table:table + 32]),
                    key=lambda place: place[1] if place[0] + place[1] <= len(data) else 0)
    page = offset + number * PAGE_SIZE
    struct.pack_into(commit, data, page + 8, 0)
    if flagged:
        length, = struct.unpack_from(commit, data, page + PAGE_SIZE + 8)
        struct.pack_into(commit, data, page + PAGE_SIZE + 8, length | LOST_FLAG)
    path.write_bytes(data)


@pytest.mark.parametrize("flagged", (True, False))
@pytest.mark.parametrize("number", (1, 4))
@pytest.mark.parametrize("name", FILES)
def test_a_dropped_page_leaves_the_rest_right(tracewire, real, tmp_path, name, number, flagged):
    source, damaged = real(name.replace(".twr", ".dat")), tmp_path / "damaged.dat"
    drop_page(source, damaged, number, flagged)
    whole = [call for calls in our_calls(tracewire, source).values() for call in calls]
    by_entry = {(call["tid"], call["time"], call["depth"]): call for call in whole}
    by_exit = {(call["tid"], call["function"], call["depth"], call.get("duration"))
               for call in whole}
    items = tracewire.jsonl("graph", damaged)
    calls = [item for item in items if item["type"] == "call"]
    assert len(whole) - 150 < len(calls) < len(whole)
    for call in calls:
        if call.get("entry_missing"):
            assert (call["tid"], call["function"], call["depth"], call["duration"]) in by_exit
            continue
        truth = by_entry[call["tid"], call["time"], call["depth"]]
        assert call["function"] == truth["function"]
        assert call.get("duration") in (truth.get("duration"), None)
        assert call.get("call_site") in (truth.get("call_site"), None)
    assert any(item["type"] == "lost" for item in items) == flagged
    # Unflagged, a page that ends at the depth at which it began leaves no trace.
    unpaired = any(call.get("entry_missing") or "duration" not in call for call in calls)
    assert ("/* gap: " in tracewire("graph", damaged).stdout) == (flagged or unpaired)
