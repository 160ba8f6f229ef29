"""Go programs on other architectures."""

import pytest

from go_programs import Code, build, check_callers, check_calls, record
from harness import on
from stack_oracle import describe, is_whole, names

pytestmark = [pytest.mark.full, pytest.mark.parametrize("version", ["debian", "newest"])]


@on("qemu-arm64")
@pytest.mark.parametrize("kind", ["plain", "stripped", "cgo"])
def test_arm64_has_no_wrong_caller_across_any_switch(guest, tracewire, version, kind):
    program = build(version, kind, guest.board.name)
    works = ["compute", "allocate", "clock", "syscalls", "signals", "fault", "yield", "grow"]
    works += ["c", "libc", "callback"] * (kind == "cgo")
    samples, callers = record(tracewire, guest.install(program), 0.5, works, *guest.target,
                              report_options=("--sysroot", guest.sysroot))
    check_callers(samples, callers, ["compute", "allocate", "syscalls", "fault"])
    if kind != "stripped":
        check_calls(samples, Code(program))


@on("qemu-arm64", "qemu-arm", "qemu-s390x")
def test_a_stripped_program_has_the_callers_that_its_runtime_lists(guest, tracewire, version):
    program = guest.install(build(version, "stripped", guest.board.name))
    works = ["compute", "syscalls"]
    samples, callers = record(tracewire, program, 2, works, *guest.target,
                              report_options=("--sysroot", guest.sysroot))
    check_callers(samples, callers, works)
    cut = [sample for sample in samples if "main.perform" in names(sample) and not is_whole(sample)]
    assert len(cut) <= 0.03 * len(samples), describe(cut)
