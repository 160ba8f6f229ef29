"""The dumps that an s390x kernel cuts short are completed, and never from bytes that changed."""

import pytest

from harness import Spec, full, on
from stack_oracle import describe, is_whole, names, report

pytestmark = on("qemu-s390x", full(Spec("qemu-s390x", cpus=1)))
CALLERS = {"left", "right"}


def build(guest):
    return guest.build("cut_stacks.c", "-D_GNU_SOURCE")


def record(guest, tracewire, *arguments):
    tracewire("record", *guest.target, "-e", "cpu-clock", "-F", "999", "-g", *arguments)
    samples = report(tracewire, "--sysroot", guest.sysroot)
    wrong = [sample for sample in samples if "far_below" in names(sample)
             and CALLERS & set(names(sample)) - {sample["comm"]}]
    assert not wrong, describe(wrong)
    return samples


def run_case(guest, tracewire, case, turns, *options):
    return record(guest, tracewire, *options, "--", build(guest), case, turns)


def check_whole(samples, share):
    short = [sample for sample in samples if not is_whole(sample)]
    print(f"{len(samples) - len(short)} of {len(samples)} complete")
    assert len(samples) >= 20 and len(short) <= (1 - share) * len(samples), describe(short)


def under(function, samples):
    return [sample for sample in samples
            if any(frame.get("function", "").startswith(function) for frame in sample["stack"])]


def test_samples_just_after_a_switch(guest, tracewire):
    samples = run_case(guest, tracewire, "switches", 1500)
    # The kernel copies none of these. On a busy machine, such a storm outruns the agent at times.
    assert sum(map(is_whole, under("finish_task_switch", samples))) >= 20


@pytest.mark.full
def test_lost_switches_leave_stacks_cut(guest, tracewire):
    program = build(guest)
    stall = "while usleep 100000; do kill -STOP $PPID; usleep 100000; kill -CONT $PPID; done"
    samples = record(guest, tracewire, "--", "sh", "-c",
                     f"({stall}) & {program} switches 3000; kill $!; kill -CONT $PPID")
    assert {is_whole(sample) for sample in under("finish_task_switch", samples)} == {True, False}


@pytest.mark.parametrize("case", ["children", "grandchildren"])
def test_pages_untouched_since_a_fork(guest, tracewire, case):
    samples = under("spin", run_case(guest, tracewire, case, 20))
    check_whole(under("work_briefly", samples), 0.99)
    assert {sample["comm"] for sample in under("by_turns", samples)} == CALLERS


def test_a_page_that_changed_and_aged_is_not_taken_from_the_parent(guest, tracewire):
    samples = under("work_with_aged_callers", run_case(guest, tracewire, "aged", 20))
    assert not all(map(is_whole, samples))


def test_a_child_that_was_forked_before_the_recording(guest, tracewire):
    job = guest.start(f"exec {build(guest)} daemon 1")
    child = guest.run(f"until grep . /proc/{job.pid}/task/{job.pid}/children; do :; done").stdout
    try:
        check_whole(record(guest, tracewire, "-p", child.strip(), "-d", "0.5"), 0.99)
    finally:
        guest.run(f"kill {child}")
        job.wait()


def test_a_stack_pointer_that_rests_on_a_new_page(guest, tracewire):
    samples = under("rest", run_case(guest, tracewire, "new-page", 200))
    check_whole(samples[len(samples) // 2:], 0.99)
