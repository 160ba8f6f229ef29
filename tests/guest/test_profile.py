"""`profile` and `sched` on a workload whose shares are known."""

import re
import subprocess

import pytest

from harness import Spec, full, on
from lab.peers import peer, peer_shares
from namesakes import SOURCES
from terminal import Terminal

PARTS = ("sixty", "thirty", "ten", "nap")
BOARDS = ("qemu-s390x", "qemu-arm", full("qemu-arm64"), full("qemu-x86_64"))


def record_shares(guest, tracewire, *options, rounds=25):
    """Returns the weight of each stack, and the wall-clock time of each part by its own clock."""
    program = guest.build("shares.c", "-pthread")
    printed = tracewire("record", *guest.target, *options, "--", program, rounds).stdout
    lines = tracewire("profile", "--format", "folded", "--sysroot", guest.sysroot).stdout
    stacks = {stack: int(weight) for stack, weight in re.findall(r"^(.*) (\d+)$", lines, re.M)}
    return stacks, {name: int(time) for name, time in map(str.split, printed.splitlines())}


def weight(stacks, function, ending=""):
    return sum(weight for stack, weight in stacks.items()
               if f";main;{function};" in f"{stack};" and ending in stack.rsplit(";", 1)[1])


def shares(weights):
    return [100 * each / sum(weights) for each in weights]


@pytest.mark.full
@on(*BOARDS)
def test_cpu_shares(guest, tracewire):
    """Full only: an emulated CPU that its host starves loses timer ticks, and so samples."""
    stacks, _ = record_shares(guest, tracewire, "-e", "cpu-clock", "-F", 499, "-g", rounds=150)
    found = shares([weight(stacks, part) for part in PARTS[:3]])
    print(found)
    assert found == pytest.approx([60, 30, 10], abs=3)


@pytest.mark.full
@on(*BOARDS)
def test_wall_clock_shares(guest, tracewire):
    stacks, truth = record_shares(guest, tracewire, "--off-cpu")
    found = shares([weight(stacks, part) for part in PARTS])
    print(found, shares([truth[part] for part in PARTS]))
    assert found == pytest.approx(shares([truth[part] for part in PARTS]), abs=3)


@on(*BOARDS)
def test_a_sleep_has_its_stack_its_length_and_its_waker(guest, tracewire):
    stacks, truth = record_shares(guest, tracewire, "--off-cpu")
    assert 0.9 * 25 * 40e6 <= weight(stacks, "nap", "[") <= truth["nap"]
    assert weight(stacks, "nap", "[sleeping, woken by alarm]") == \
        weight(stacks, "nap", "[sleeping") > 0
    assert all(weight(stacks, part) for part in PARTS)
    tasks = {row["comm"]: row for row in tracewire.jsonl("sched") if row["type"] == "task"}
    assert tasks["alarm"]["wakeups"] >= 25 and tasks["shares"]["run"] >= 0.9e9


def nanoseconds(text):
    value, unit = text.split()
    return float(value) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


@on(full(Spec(shares=peer_shares())))
def test_sched_agrees_with_perf(guest, tracewire):
    program = guest.build("shares.c", "-pthread")
    guest.run(f"{peer('perf')} sched record -o /tmp/sched.data -- sh -c "
              f"'{program} 15 & {program} 15 & {program} 15; wait' && mv /tmp/sched.data /shared")
    file = guest.shared / "sched.data"
    ours = {row["tid"]: row for row in tracewire.jsonl("sched", file) if row["type"] == "task"}
    report = subprocess.run([peer("perf"), "sched", "latency", "-p", "-f", "-i", file], check=True,
                            capture_output=True, text=True).stdout
    duration = r" \| +([\d.]+ \w+) *"
    rows = re.findall(rf"(?:shares|alarm):(\d+) *{duration} \| +(\d+){duration}{duration}", report)
    assert len(rows) == 6, report
    for tid, run, count, mean, longest in rows:
        task = ours[int(tid)]
        print(tid, run, count, mean, longest,
              [task[key] for key in ("run", "waits", "wait_mean", "wait_max")])
        assert task["wait_max"] == pytest.approx(nanoseconds(longest), abs=1000)
        assert task["waits"] == pytest.approx(int(count), abs=2)
        assert task["wait_mean"] * task["waits"] == \
            pytest.approx(nanoseconds(mean) * int(count), rel=0.02)
        assert task["run"] == pytest.approx(nanoseconds(run), rel=0.05, abs=50e6)


@on("qemu-x86_64")
def test_top_keeps_static_functions_of_one_name_apart(guest, tracewire):
    program = guest.build("namesakes/main.cc", *map(str, SOURCES.glob("*/queue.c")))
    job = guest.start(f"exec {program} spin")
    try:
        options = (*guest.target, "-p", job.pid, "-g", "-F", 199, "--sysroot", guest.sysroot)
        with Terminal(tracewire, "top", *options, "--refresh", "300ms") as terminal:
            terminal.expect("work")
            terminal.press("/", "process", "Enter")
            terminal.expect(lambda screen: "process (disk/queue.c)" in screen
                            and "process (net/queue.c)" in screen)
    finally:
        job.signal("KILL")
        job.wait()
