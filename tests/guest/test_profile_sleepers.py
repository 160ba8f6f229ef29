"""A wall-clock profile of threads that went to sleep before the recording began."""

import contextlib
import re

import pytest

from harness import Spec, full, on, wait_until
from recording import MARKER_FILE, ended, interrupted, recording

THREADS = {"sleepers", "reader", "locker", "woken", "blocked"}
CALLERS = {"sleepers": ";main;", "reader": ";run;wait_for_data;", "locker": ";run;wait_for_lock;",
           "woken": ";run;wake_once;first_sleep;", "blocked": ";run;wait_for_child;"}
ONE_CPU = Spec(cpus=1)


def switch_counts(guest, pid):
    return guest.run(f"grep ctxt_switches /proc/{pid}/task/*/status").stdout


@contextlib.contextmanager
def asleep(guest):
    job = guest.start(f"exec {guest.build('sleepers.c')}")
    try:
        wait_until(lambda: "ready" in job.stdout and "running" not in
                   guest.run(f"cat /proc/{job.pid}/task/*/syscall").stdout, "all to sleep")
        yield job
    finally:
        job.signal("KILL")
        job.wait()


def stacks(guest, tracewire, *arguments):
    """The weight of each stack, by the name of its thread."""
    text = tracewire("profile", "--format", "folded", "--sysroot", guest.sysroot, *arguments).stdout
    found = {}
    for thread, stack, weight in re.findall(r"^([^;\n]+)(;.*) (\d+)$", text, re.M):
        found.setdefault(thread, {})[stack] = int(weight)
    return found


def length(tracewire, file="trace.twr"):
    times = [row["time"] for row in tracewire.jsonl("report", file, "-e", "sched,irq")]
    return times[-1] - times[0]


def check_stuck(found, duration, threads=THREADS):
    for name in threads:
        assert len(found[name]) == 1, found[name]
        (stack, weight), = found[name].items()
        assert weight == pytest.approx(duration, rel=0.05)
        assert stack.endswith(";[blocked]" if name == "blocked" else ";[sleeping]")
        # /proc gives no link register, which some of libc's system calls return through.
        assert CALLERS[name] in stack or name in ("locker", "blocked") and \
            re.match(r";\[incomplete];(vfork|__lll_lock_wait);", stack)


@on("qemu-s390x", "qemu-arm", ONE_CPU, full("qemu-arm64"), full("qemu-riscv64"),
    full(Spec("qemu-arm64", agent="qemu-arm")), full(Spec(kernel="5.10")))
def test_stuck_threads_have_their_whole_time_and_are_not_disturbed(guest, tracewire):
    with asleep(guest) as job:
        before = switch_counts(guest, job.pid)
        tracewire("record", *guest.target, "--off-cpu", "-p", job.pid, "-d", 1)
        assert switch_counts(guest, job.pid) == before
        kernel_stack = re.findall(r"] (\S+)\+", guest.run(f"cat /proc/{job.pid}/stack").stdout)
    found = stacks(guest, tracewire)
    assert set(found) == THREADS
    check_stuck(found, length(tracewire))
    assert [*found["sleepers"]][0].endswith(";".join([*reversed(kernel_stack), "[sleeping]"]))
    check_stuck(stacks(guest, tracewire, "--time", "+0.3,+0.6"), 0.3e9)
    for options in [], ["--resolved"]:
        tracewire("export", "--to", "twr", "--sysroot", guest.sysroot, *options, "-o", "copy.twr")
        assert stacks(guest, tracewire, "copy.twr") == found
    tracewire("export", "--to", "twr", "--sysroot", guest.sysroot, "--time", "+0.5,",
              "-o", "cut.twr")
    check_stuck(stacks(guest, tracewire, "cut.twr"), length(tracewire, "cut.twr"))


@on(ONE_CPU, full("qemu-s390x"))
def test_a_sleep_that_ends_keeps_its_stack(guest, tracewire):
    with asleep(guest) as job, recording(tracewire, *guest.target, "--off-cpu", "-a") as process:
        wait_until(lambda: "woken" in tracewire("report", "-e", "thread_state", status=None).stdout,
                   "the descriptions")
        job.signal("USR1")
        wait_until(lambda: "awake" in job.stdout, "the thread to wake")
        interrupted(process)
    found = stacks(guest, tracewire)
    woken = found["woken"]
    assert sum(woken.values()) == pytest.approx(length(tracewire), rel=0.02)
    assert max(woken, key=lambda stack: woken[stack] * (";first_sleep;" in stack)) \
        .rsplit(";", 1)[1].startswith("[sleeping, woken by")
    assert any(";second_sleep;" in stack and stack.endswith(";[sleeping]") for stack in woken)
    check_stuck(found, length(tracewire), {"reader", "locker"})
    assert any(";kthreadd;" in stack for stack in found["kthreadd"])
    assert not any(name.startswith("tracewire") for name in found)


@on(ONE_CPU)
def test_the_dump_size_holds(guest, tracewire):
    with asleep(guest) as job:
        for mode, end in ("dwarf,64", "dump-too-small"), ("fp", "no-unwind-info"):
            tracewire("record", *guest.target, "--off-cpu", "--call-graph", mode, "-p", job.pid,
                      "-d", "200ms")
            record, = tracewire.jsonl("report", "-e", "thread_state", "--comm", "reader",
                                      "--sysroot", guest.sysroot)
            assert record["stack_end"] == end


@on(ONE_CPU, full("qemu-arm"))
def test_each_rotated_file(guest, tracewire):
    with asleep(guest) as job:
        tracewire("record", *guest.target, "--off-cpu", "-p", job.pid, "--rotate", "1s", "-d", 5)
    files = sorted(tracewire.folder.glob("trace.0*.twr"))
    assert len(files) >= 3
    for file in files[:-1]:
        check_stuck(stacks(guest, tracewire, file), length(tracewire, file))


@on(ONE_CPU, full("qemu-arm"))
def test_flight_recorder_windows(guest, tracewire):
    with asleep(guest) as job:
        options = (*guest.target, "--off-cpu", "--last", "1s")
        tracewire("record", *options, "-p", job.pid, "-d", 3)
        check_stuck(stacks(guest, tracewire), length(tracewire))
        with recording(tracewire, *options, "-a", "--trigger", "marker", "--after", "300ms",
                       "--trigger-count", 2, file="trace.0001.twr") as process:
            wait_until(lambda: guest.run(f"echo fire >{MARKER_FILE}", check=False) and
                       process.poll() is not None, "two windows")
            ended(process)
    for file in "trace.0001.twr", "trace.0002.twr":
        check_stuck(stacks(guest, tracewire, file), length(tracewire, file), {"reader"})


@on(ONE_CPU)
def test_a_cut_of_a_command_keeps_the_sleeps_that_began_before_it(guest, tracewire):
    tracewire("record", *guest.target, "--off-cpu", "-d", 3, "--", guest.build("sleepers.c"),
              status=None)
    tracewire("export", "--to", "twr", "--sysroot", guest.sysroot, "--time", "+2,+2.8",
              "-o", "cut.twr")
    # The child of `blocked` is traced too here, and has its name.
    check_stuck(stacks(guest, tracewire, "cut.twr"), length(tracewire, "cut.twr"),
                THREADS - {"blocked"})


@on(ONE_CPU)
def test_the_children_of_a_command(guest, tracewire):
    line = f"{guest.build('sleepers.c')} & sleep 9; kill $!"
    tracewire("record", *guest.target, "--off-cpu", "--last", "1s", "-d", 4, "--", "sh", "-c", line,
              status=None)
    guest.run("killall sleepers", check=False)
    check_stuck(stacks(guest, tracewire), length(tracewire), {"reader"})
