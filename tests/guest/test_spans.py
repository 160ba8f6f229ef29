"""Spans on real kernels, against the program's own clock and the kernel's own counts."""

import json
import statistics
from collections import defaultdict

import pytest

from harness import BOARDS, Spec, full, on

MS = 10**6
SLEEPS = ("nanosleep", "clock_nanosleep", "clock_nanosleep_time64")
# On arm the kernel can probe only code in ARM mode.
PROBED_BOARDS = ["qemu-x86_64", "qemu-arm", "qemu-s390x", full(Spec("qemu-arm64")),
                 full(Spec(cpus=1)), full(Spec(kernel="5.10")), full(Spec(kernel="7.3"))]


def build(guest):
    return guest.build("delays.c", *["-marm"] * (guest.spec.board == "qemu-arm"))


@pytest.fixture
def slow_disk(guest):
    """Makes /dev/nullb0, whose requests each take so many milliseconds."""
    def make(milliseconds, options=""):
        guest.run(f"modprobe null_blk irqmode=2 completion_nsec={int(milliseconds * MS)} {options}")
    yield make
    guest.run("modprobe -r null_blk")


def record_planted(guest, tracewire, milliseconds, rounds):
    """By name: what the program measured within and around each span, and the span."""
    program = build(guest)
    printed = tracewire("record", *guest.target, "--strict", "-e", "marker,raw_syscalls,block",
                        "-e", f"uprobe:{program}:nap/span,call-graph=dwarf/", "--", program,
                        "planted", milliseconds, rounds, "/dev/nullb0").stdout
    bounds, spans = defaultdict(list), defaultdict(list)
    for name, inner, outer in map(str.split, printed.splitlines()):
        bounds[name].append((int(inner), int(outer)))
    for span in tracewire.jsonl("spans", "--list", "--sysroot", guest.sysroot):
        name = "block" if span["kind"] == "block" else span["name"]
        spans["sleep" if name in SLEEPS else name].append(span)
    assert set(bounds) == {"frame", "fetch", "nap", "sleep", "block"}
    assert all(len(spans[name]) == rounds for name in bounds)
    return {name: list(zip(bounds[name], spans[name])) for name in bounds}


@on(*PROBED_BOARDS)
def test_lengths_lie_between_the_programs_own_readings(guest, tracewire, slow_disk):
    slow_disk(20)
    measured = record_planted(guest, tracewire, 20, 3)
    for name, rounds in measured.items():
        for (inner, outer), span in rounds:
            # Sleeps are timed by a clock that may be steered a little against the raw one.
            assert inner * 0.999 <= span["duration"] <= outer, name
            assert span["comm"].startswith("delays")
    for _, span in measured["nap"]:
        assert span["stack"][0]["function"] == "nap"
        assert "main" in [frame.get("function") for frame in span["stack"]]
    counter, = tracewire.jsonl("spans", "--counters")
    assert [counter[key] for key in ("name", "count", "min", "max")] == ["round", 3, 0, 2]


@pytest.mark.full
@on(*PROBED_BOARDS)
def test_planted_delays_come_out_within_two_percent(guest, tracewire, slow_disk):
    """A busy host makes the guest itself late now and then, as the program's readings show."""
    slow_disk(1000)
    for name, rounds in record_planted(guest, tracewire, 1000, 5).items():
        lengths = [span["duration"] for _, span in rounds]
        print(name, lengths)
        assert all(inner * 0.999 <= span["duration"] <= outer for (inner, outer), span in rounds)
        assert statistics.median(lengths) == pytest.approx(1000 * MS, rel=0.02), name


def disk_counts(guest):
    fields = guest.run("grep -w nullb0 /proc/diskstats").stdout.split()
    return {f"{fields[0]},{fields[1]} {operation}": int(fields[column])
            for operation, column in (("read", 3), ("write", 7))}


@pytest.mark.parametrize("scheduler", ["none", "mq-deadline"])
@on("qemu-s390x", *(full(Spec(name)) for name in ("qemu-x86_64", "qemu-arm", "qemu-arm64")),
    full(Spec(cpus=1)), full(Spec(kernel="5.10")), full(Spec(kernel="7.3")))
def test_block_counts_equal_diskstats(guest, tracewire, slow_disk, scheduler):
    """Four readers of the same sectors and a writer, through a queue too short for them."""
    slow_disk(1, "hw_queue_depth=2")
    guest.run(f"echo {scheduler} >/sys/block/nullb0/queue/scheduler")
    load = ("for i in 1 2 3 4; do dd if=/dev/nullb0 of=/dev/null bs=4k count=25 iflag=direct & "
            "done; dd if=/dev/zero of=/dev/nullb0 bs=64k count=40 conv=fsync; wait")
    before = disk_counts(guest)
    rows = tracewire.jsonl("spans", *guest.target, "--kind", "block", "--strict", "--",
                           "sh", "-c", load)
    counts = {name: count - before[name] for name, count in disk_counts(guest).items()}
    assert {row["name"]: row["count"] for row in rows} == counts
    for row in rows:
        assert row["unpaired"] == 0 and row["p50"] >= 0.99 * MS
        assert scheduler == "none" or 0 < row["queued_count"] <= row["count"]


@pytest.mark.parametrize("arguments, returned, unpaired", [
    ((100,), range(37, 101), 37), ((5, 3), range(3, 6), 3)], ids=["past-the-limit", "longjmp"])
@on(*PROBED_BOARDS)
def test_a_return_finds_its_own_call(guest, tracewire, arguments, returned, unpaired):
    if guest.spec.board == "qemu-arm" and len(arguments) > 1:
        pytest.skip("after a longjmp, arm's kernel returns to the wrong caller")
    program = build(guest)
    register = {"qemu-x86_64": "di", "qemu-arm": "r0", "qemu-arm64": "x0", "qemu-s390x": "r2"}
    probe = (f"uprobe:{program}:descend/span/ depth=%{register[guest.spec.board]}:s32 "
             "result=$retval:s32")
    tracewire("record", *guest.target, "-e", probe, "--", program, "nested", *arguments)
    calls = [span["fields"] for span in tracewire.jsonl("spans", "--list")]
    assert [call["depth"] for call in calls] == [call["result"] for call in calls]
    assert [call["depth"] for call in calls] == list(returned)
    row, = tracewire.jsonl("spans")
    assert (row["name"], row["count"], row["unpaired"]) == ("descend", len(returned), unpaired)


@on("qemu-x86_64", full(Spec("qemu-s390x")))
def test_no_span_is_made_of_two_across_a_loss(guest, tracewire):
    """While the agent is stopped CPU 1 overflows, and CPU 0 keeps ends that do not match."""
    agent, program = guest.agent.pid, build(guest)
    load = f"kill -STOP $PPID {agent}; {program} roam 3000; kill -CONT $PPID {agent}"
    tracewire("record", *guest.target, "-e", "marker", "--buffer-size", "32K", "--strict", "--",
              "sh", "-c", load, status=3)
    records = tracewire.jsonl("report")
    ends = {record["time"]: record["fields"]["buf"].split("|")[2].strip() for record in records
            if record["type"] == "event"}
    spans = tracewire.jsonl("spans", "--list")
    assert spans
    assert all(ends[span["time"] + span["duration"]] == span["name"] for span in spans)
    assert sum(row["unpaired"] for row in tracewire.jsonl("spans")) >= 20


def interrupt_counts(guest):
    lines = map(str.split, guest.run("cat /proc/softirqs").stdout.splitlines()[1:])
    return {name.rstrip(":"): sum(map(int, counts)) for name, *counts in lines}


@on("qemu-x86_64", *(full(Spec(name)) for name in BOARDS if name != "qemu-x86_64"))
def test_live_without_options_records_every_kind(guest, tracewire):
    before = interrupt_counts(guest)
    load = f"{build(guest)} planted 20 2 >/dev/null; ping -c 1 127.0.0.1 >/dev/null; sleep 1.1"
    rows = tracewire.jsonl("spans", *guest.target, "--", "sh", "-c", load)
    after = interrupt_counts(guest)
    names = defaultdict(set)
    for row in rows:
        names[row["kind"]].add(row["name"])
        assert row["kind"] != "softirq" or row["count"] <= after[row["name"]] - before[row["name"]]
    assert set(names) >= {"syscall", "softirq", "workqueue", "timer", "marker"}
    assert names["marker"] == {"frame", "fetch"}
    assert {"execve", "write", "exit_group"} <= names["syscall"]
    assert "NET_RX" in names["softirq"] and "hrtimer_wakeup" in names["timer"]
    assert not [name for name in names["workqueue"] if name.startswith("0x")]


def test_an_interval_is_printed_while_the_target_is_silent(guest, tracewire):
    load = f"{build(guest)} planted 1 2 >/dev/null; exec sleep 600"
    live = tracewire.start("spans", *guest.target, "--kind", "marker", "--name", "frame", "-I", 100,
                           "--format", "jsonl", "--", "sh", "-c", load)
    seen = 0
    while seen < 2:
        row = json.loads(live.stdout.readline())
        assert row["interval"] == 100 * MS
        seen += row["count"]
    live.terminate()
    assert live.communicate()[0] == "" and seen == 2


def test_a_kernel_function_and_a_span_of_ones_own(guest, tracewire):
    load = ["--", "dd", "if=/dev/zero", "of=/dev/null", "bs=777", "count=50"]
    rows = tracewire.jsonl("spans", *guest.target, "-e", "kprobe:read_zero/span/ n=$retval:s32",
                           "--by", "name,n", *load)
    assert [(row["name"], row["fields"], row["count"], row["unpaired"]) for row in rows] == [
        ("read_zero", {"n": 777}, 50, 0)]
    rows = tracewire.jsonl("spans", *guest.target, "--from", "sys_enter_write", "--to",
                           "sys_exit_write", "--by", "ret", *load)
    assert [row["count"] for row in rows if row["fields"] == {"ret": 777}] == [50]
