"""Callers beyond the reach of perf's dump come from a second one, taken at the same instant."""

import pytest

from harness import Spec, full, on, wait_until
from stack_oracle import describe, is_whole, names, report

SECRET = "correct-horse-battery-staple"
CALLERS = {"left", "right"}


def record(guest, tracewire, *options, before="", after=""):
    """The samples below the large frame, none of which has a wrong caller."""
    program = guest.build("far_callers.c")
    result = tracewire("record", *guest.target, "-e", "cpu-clock", "-g", *options, "--", "sh", "-c",
                       f"{before} {program} {SECRET} 300; {after}")
    samples = [sample for sample in report(tracewire, "--sysroot", guest.sysroot, "--dump")
               if "spin" in names(sample)]
    wrong = [sample for sample in samples if CALLERS & set(names(sample)) - {sample["comm"]}]
    assert samples and not wrong, describe(wrong)
    return samples, result.stderr


def holds_secret(samples):
    return any(SECRET[:8].encode().hex() in sample.get("second_memory", "") for sample in samples)


@on("qemu-x86_64", "qemu-s390x", full("qemu-arm64"), full(Spec(kernel="6.1", cpus=1)),
    full(Spec(kernel="7.3")), full(Spec("qemu-arm64", agent="qemu-arm")))
def test_callers_above_a_large_frame(guest, tracewire):
    samples, warnings = record(guest, tracewire)
    running = [sample for sample in samples if not sample["stack"][0].get("kernel")]
    assert all(map(is_whole, running)), describe(running)
    assert len({(sample["tid"], *names(sample)[1:4]) for sample in running}) == 4
    assert not holds_secret(samples)
    assert "deeper" not in warnings


@pytest.mark.full
def test_stack_data_can_be_kept(guest, tracewire):
    assert holds_secret(record(guest, tracewire, "--keep-stack-data")[0])


@pytest.mark.full
def test_a_size_that_the_user_gives_is_the_limit(guest, tracewire):
    samples, _ = record(guest, tracewire, "--call-graph", "dwarf,65528")
    assert {sample["stack_end"] for sample in samples} == {"dump-too-small"}


@pytest.mark.full
@on(Spec(kernel="5.10"))
def test_an_older_kernel_gives_one_dump(guest, tracewire):
    assert {sample["stack_end"] for sample in record(guest, tracewire)[0]} == {"dump-too-small"}


@pytest.mark.full
def test_no_sample_is_given_up_to_anothers_tracing_program(guest, tracewire):
    """With a program of its own, an event would lose the samples that interrupt that one."""
    wait = "touch /tmp/loaded; while [ -e /tmp/loaded ]; do usleep 100000; done"
    job = guest.start(f"exec {guest.build('tracing_program.c')} '{wait}'")
    wait_until(lambda: guest.run("ls /tmp").stdout.count("loaded"), "the program to load")
    try:
        assert not any("second_memory" in sample for sample in record(guest, tracewire)[0])
    finally:
        guest.run("rm /tmp/loaded")
        job.wait()


@pytest.mark.full
def test_a_full_buffer_counts_each_sample_once(guest, tracewire):
    record(guest, tracewire, "-F", 999, before="kill -STOP $PPID;", after="kill -CONT $PPID")
    records = tracewire.jsonl("report")
    lost = sum(record["count"] for record in records if record["type"] == "lost")
    kept = sum(record["type"] == "sample" for record in records)
    # Two threads each take 300 ms of CPU time, on a machine of any speed.
    assert lost and lost + kept < 800
