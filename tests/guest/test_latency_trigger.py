"""`--trigger 'latency > TIME'`, against a program that plants its own delays, and `sched`."""

import re
import signal

import pytest

from harness import Spec, full, on, wait_until
from recording import ended, recording

MS = 10**6
EVENT = "synthetic:tw_latency"
VICTIM = 'comm == "victim"'


def flight(guest, trigger):
    return *guest.target, "-e", "sched_switch,sched_waking", "--last", "1m", "--trigger", trigger


def hits(tracewire):
    return [record["fields"] for record in tracewire.jsonl("report") if record["event"] == EVENT]


@on("qemu-x86_64", "qemu-s390x", full("qemu-arm"), full("qemu-arm64"),
    full(Spec(kernel="6.12-rt")), full(Spec(kernel="6.1")),
    full(Spec(kernel="7.3")), full(Spec(cpus=1)))
def test_only_a_late_wakeup_fires_it(guest, tracewire):
    program, before = guest.build("late_wakeup.c"), guest.state()
    with recording(tracewire, *flight(guest, f"latency > 300ms if {VICTIM}")) as process:
        guest.run(f"{program} late 5; {program} preempted 400; sleep 0.1")
        planted = int(guest.run(f"{program} late 500").stdout)
        summary = ended(process)
    assert guest.state() == before
    hit, = hits(tracewire)
    assert hit["latency"] == pytest.approx(planted, rel=0.1) and hit["prio"] == 49
    assert re.search(rf"it was victim-{hit['pid']}, which ran [\d.]+ m?s after its wake", summary)
    worst = max(row["latency"] for row in tracewire.jsonl("sched", "--comm", "victim")
                if row["type"] == "wakeup")
    assert hit["latency"] == pytest.approx(worst, rel=0.05)


@on("qemu-x86_64")
def test_it_works_with_a_command_and_default_events(guest, tracewire):
    """The event fires in the task that leaves the CPU, which a pid filter must not hide."""
    program = guest.build("late_wakeup.c")
    with recording(tracewire, *guest.target, "--last", "5s", "--trigger",
                   f" Latency>0.2 S IF {VICTIM} && cpu == 0\r\n", "--", "sleep", 600) as process:
        guest.run(f"{program} late 300; killall sleep")
        assert "it was victim-" in ended(process, 128 + signal.SIGTERM)


@on(full("qemu-x86_64"))
def test_it_still_fires_after_more_threads_than_its_tables_hold(guest, tracewire):
    program, before = guest.build("late_wakeup.c"), guest.state()
    with recording(tracewire, *guest.target, "-e", "marker", "--last", "1s", "--trigger",
                   f"latency > 100ms if {VICTIM}") as process:
        guest.run(f"{program} threads 20000; {program} late 200", timeout=600)
        assert "it was victim-" in ended(process)
    assert guest.state() == before


@on(full("qemu-x86_64"))
def test_without_a_condition_any_task_counts_and_it_rearms(guest, tracewire):
    with recording(tracewire, *flight(guest, "latency > 1ns"), "--trigger-count", 2,
                   file="trace.0001.twr") as process:
        guest.run("sleep 0.1; sleep 0.1; sleep 0.1")
        assert ended(process).count("after its wake-up") == 2


@on(full("qemu-x86_64"))
def test_a_killed_agent_leaves_nothing_behind(guest, tracewire):
    before = guest.state()
    with recording(tracewire, *flight(guest, "latency > 1h"), "--reconnect", 0) as process:
        assert "tw_latency" in guest.state()
        guest.stop_agent("KILL")
        ended(process, 1)
    guest.start_agent()
    wait_until(lambda: guest.state() == before, "the guard")


@on(full(Spec(kernel="5.10")))
def test_a_kernel_without_histogram_triggers_is_named(guest, tracewire):
    assert "CONFIG_HIST_TRIGGERS" in tracewire("record", *flight(guest, "latency > 5ms"),
                                               status=1).stderr


@pytest.mark.parametrize("trigger, message", [
    ("latency", "as in 'latency > 5ms'"), ("latency > 5", "with a unit"),
    ("latency < 5ms", "as in 'latency > 5ms'"), ("latency > 5ms if tid == 1", "only comm, pid"),
    ("latency > 5ms if pid == 1) || (pid", "filter 'pid == 1) || (pid'")])
def test_a_mistake_is_explained(guest, tracewire, trigger, message):
    assert message in tracewire("record", *flight(guest, trigger), status=2).stderr
