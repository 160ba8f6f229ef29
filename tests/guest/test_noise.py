"""`record --tracer` and `noise`, against rtla and the kernel's text for the very same samples."""

import re

import pytest

from harness import Spec, full, on, wait_until
from recording import interrupted, recording

US = 1000
RT = Spec(kernel="6.12-rt")
WITH_RTLA = Spec(kernel="6.12-rt", packages=("rtla",))
TRACEFS = "/sys/kernel/tracing"
SETTINGS = f"cd {TRACEFS}; grep '' osnoise/* hwlat_detector/*"


def state(guest):
    return guest.state() + guest.run(SETTINGS).stdout


def beside(guest, tracewire, tracer, line):
    """Runs the line while the tracer is recorded. The kernel gives each instance every sample."""
    before = state(guest)
    with recording(tracewire, *guest.target, "--tracer", tracer, "--strict") as process:
        printed = guest.run(line).stdout
        interrupted(process)
    assert state(guest) == before
    return printed


def rtla_rows(printed):
    rows = [[float(word) for word in re.findall(r"[\d.]+", line)]
            for line in printed.splitlines() if re.match(r" *\d+ #\d+ ", line)]
    assert [row[0] for row in rows] == [0, 1], printed
    return rows


def summary(tracewire, first, last):
    """Of one CPU, from one of its records to another."""
    return tracewire.jsonl("noise", "--cpu", first["cpu"], "--time",
                           f"{first['time'] / 1e9:.9f},{last['time'] / 1e9:.9f}")


@on(full(WITH_RTLA))
def test_timerlat_s_figures_are_rtla_s(guest, tracewire):
    printed = beside(guest, tracewire, "timerlat", "rtla timerlat top -q -n -d 1s")
    records = tracewire.jsonl("report")
    for cpu, count, *figures in rtla_rows(printed):
        for context, (last, least, mean, most) in enumerate((figures[:4], figures[4:8])):
            own = [record for record in records
                   if record["cpu"] == cpu and record["fields"]["context"] == context]
            ends = [at for at, each in enumerate(own) if each["fields"]["timer_latency"] == last]
            # rtla prints the interrupts' count, and may start or stop between one and its thread.
            assert [least, mean, most] in [
                [row["min"], row["mean"], row["max"]] for end in ends
                for slack in ((0, 1, -1) if context else (0,))
                for row in summary(tracewire, own[max(end - int(count) + 1 + slack, 0)], own[end])
                if row["context"] == ("irq", "thread")[context]]


@on(full(WITH_RTLA))
def test_osnoise_s_figures_are_rtla_s(guest, tracewire):
    printed = beside(guest, tracewire, "osnoise,period=100ms,runtime=50ms",
                     "rtla osnoise top -q -p 100000 -r 50000 -d 2s")
    for cpu, count, runtime, noise, available, most, single, *counts in rtla_rows(printed):
        own, count = tracewire.jsonl("report", "--cpu", int(cpu)), int(count)
        start, = [at for at in range(len(own) - count + 1)
                  if sum(record["fields"]["noise"] for record in own[at:at + count]) == noise]
        row, = summary(tracewire, own[start], own[start + count - 1])
        assert [row[key] / US for key in ("runtime", "max", "max_single")] == [
            runtime, most, single]
        assert [row[key] for key in ("hw", "nmi", "irq", "softirq", "thread")] == counts
        assert 100 * (1 - row["noise"] / row["runtime"]) == pytest.approx(available, abs=1e-4)


@on(full(RT))
def test_hwlat_s_figures_are_the_kernel_s(guest, tracewire):
    """The agent is held, since what it reads leaves the kernel's text."""
    printed = beside(guest, tracewire, "hwlat,period=20ms,threshold=1us",
                     f"cd {TRACEFS}/instances/tracewire-*; kill -STOP {guest.agent.pid}; "
                     "until [ $(grep -c inner trace) -ge 10 ]; do sleep 0.1; done; "
                     f"cat trace; kill -CONT {guest.agent.pid}")
    rows = re.findall(r"\[(\d+)\].* #(\d+) +inner/outer\(us\): *(\d+)/(\d+).* count:(\d+)", printed)
    records = {record["fields"]["seqnum"]: record for record in tracewire.jsonl("report")}
    assert len(rows) >= 10
    for cpu in {row[0] for row in rows}:
        own = [list(map(int, row[1:])) for row in rows if row[0] == cpu]
        gaps = [max(inner, outer) * US for _, inner, outer, _ in own]
        row, = summary(tracewire, records[own[0][0]], records[own[-1][0]])
        assert [row[key] for key in ("count", "min", "mean", "max", "hw")] == [
            len(gaps), min(gaps), sum(gaps) // len(gaps), max(gaps), sum(each[3] for each in own)]


@on(RT, full(Spec("qemu-arm64", kernel="6.12-rt", agent="qemu-arm")),
    full(Spec(kernel="6.12-rt", cpus=1)))
def test_timerlat_runs_as_asked_whatever_was_left_set(guest, tracewire):
    """rtla leaves such settings behind when it is killed."""
    guest.state()
    guest.run(f"cd {TRACEFS}/osnoise; echo NO_OSNOISE_WORKLOAD >options; echo 1 >stop_tracing_us")
    try:
        before = state(guest)
        with recording(tracewire, *guest.target, "--tracer", " TimerLat , period = 10 ms", "-C", 0,
                       "-e", "sched_switch") as process:
            wait_until(lambda: tracewire("report", status=None).stdout.count("timerlat: ") > 20,
                       "some periods")
            interrupted(process)
        assert state(guest) == before
    finally:
        guest.run(f"cd {TRACEFS}/osnoise; echo DEFAULTS >options; echo 0 >stop_tracing_us")
    irq, thread = tracewire.jsonl("noise")
    assert (irq["cpu"], irq["context"], thread["context"]) == (0, "irq", "thread")
    due = [record["time"] - record["fields"]["timer_latency"]
           for record in tracewire.jsonl("report", "-e", "timerlat", "--filter", "context == 0")]
    assert len(due) == irq["count"]
    steps = sorted(later - earlier for earlier, later in zip(due, due[1:]))
    assert steps[len(steps) // 4] == pytest.approx(10**7, rel=0.05)


@on(RT)
def test_another_user_of_these_tracers_is_left_alone(guest, tracewire):
    guest.state()
    guest.run(f"cd {TRACEFS}/instances; mkdir other; echo timerlat >other/current_tracer")
    try:
        assert "another tracer is using timerlat" in tracewire(
            "record", *guest.target, "--tracer", "osnoise", "-d", 1, status=1).stderr
    finally:
        guest.run(f"rmdir {TRACEFS}/instances/other")


@pytest.mark.parametrize("options, status, message", [
    (["timerlat"], 1, "it needs CONFIG_TIMERLAT_TRACER"),
    (["irqsoff"], 2, "not timerlat, osnoise or hwlat"),
    (["timerlat,runtime=1ms"], 2, "timerlat takes period=TIME, not 'runtime'"),
    (["timerlat,period=500"], 2, "with its unit"),
    (["timerlat,period=2s"], 2, "from 100us to 1s"),
    (["hwlat,runtime=1s"], 2, "shorter than its period"),
    (["hwlat", "--tracer", "osnoise"], 2, "only one"),
    (["hwlat", "--function", "vfs_read"], 2, "neither --graph nor --function")])
def test_a_refusal_says_why(guest, tracewire, options, status, message):
    assert message in tracewire("record", *guest.target, "-d", 1, "--tracer", *options,
                                status=status).stderr
