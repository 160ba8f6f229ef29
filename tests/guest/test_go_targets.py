"""Go programs on other architectures."""

import pytest

from go_programs import (C_WORK, GO_WORK, ONE_DUMP, Code, build, check_all_work, check_callers,
                         check_calls, has_all_callers, record)
from harness import Spec, on
from stack_oracle import describe, is_whole, names

pytestmark = [pytest.mark.full, pytest.mark.parametrize("version", ["debian", "newest"])]


@on("qemu-arm64", Spec("qemu-arm64", kernel="6.1", cpus=1))
@pytest.mark.parametrize("kind", ["stripped", "cgo"])
def test_arm64_has_whole_stacks_across_every_switch(guest, tracewire, version, kind):
    program = build(version, kind, guest.board.name)
    check_all_work(tracewire, guest.install(program), kind, 0.4, *guest.target,
                   code=Code(program) if kind == "cgo" else None,
                   report_options=("--sysroot", guest.sysroot))


@on("qemu-s390x")
def test_s390x_lacks_only_the_other_stack_after_a_context_switch(guest, tracewire, version):
    program = guest.install(build(version, "cgo", guest.board.name))
    samples = check_all_work(tracewire, program, "cgo", 0.4, *guest.target, share=0.8,
                             report_options=("--sysroot", guest.sysroot))
    running = [sample for sample in samples if not any(
        frame.get("function", "").startswith("finish_task_switch") for frame in sample["stack"])]
    cut = [sample for sample in running if not has_all_callers(sample)]
    assert len(cut) <= 0.03 * len(running), describe(cut)


@on("qemu-arm64")
def test_arm64_has_no_wrong_caller_with_one_dump(guest, tracewire, version):
    program = build(version, "cgo", guest.board.name)
    samples, callers = record(tracewire, guest.install(program), 0.4, GO_WORK + C_WORK[:3],
                              *guest.target, *ONE_DUMP, report_options=("--sysroot", guest.sysroot))
    check_callers(samples, callers, ["compute", "allocate", "syscalls", "fault"])
    check_calls(samples, Code(program))


@on("qemu-arm", "qemu-s390x")
def test_a_stripped_program_has_the_callers_that_its_runtime_lists(guest, tracewire, version):
    program = guest.install(build(version, "stripped", guest.board.name))
    works = ["compute", "syscalls"]
    samples, callers = record(tracewire, program, 2, works, *guest.target,
                              report_options=("--sysroot", guest.sysroot))
    check_callers(samples, callers, works)
    cut = [sample for sample in samples if "main.perform" in names(sample) and not is_whole(sample)]
    assert len(cut) <= 0.03 * len(samples), describe(cut)
