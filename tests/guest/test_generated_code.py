"""jitdump files on each kind of target, and Python's trampolines on arm64."""

import pytest

from harness import Spec, full, on
from runtimes import PROGRAMS, check_runtime, check_states, python_is_right, python_tree
from stack_oracle import names, report

SAMPLING = ("-e", "cpu-clock", "-F", 299, "-g")


@on("qemu-s390x", "qemu-arm", full("qemu-arm64"), full("qemu-x86_64"))
def test_a_dump_gives_names_lines_and_tables(guest, tracewire):
    program = guest.build("dumping_jit.c", "-fomit-frame-pointer")
    tracewire("record", *guest.target, *SAMPLING, "--", program, "/tmp", 150)
    guest.run("rm /tmp/jit-*.dump")
    # The compiler gives 32-bit ARM no table that the program could log.
    check_states(report(tracewire, "--sysroot", guest.sysroot),
                 unwinds=guest.spec.board != "qemu-arm")


def test_another_users_dump_is_not_sent(guest, tracewire):
    program = guest.build("dumping_jit.c", "-fomit-frame-pointer")
    tracewire("record", *guest.target, *SAMPLING, "--", program, "/tmp", 100, 1234)
    guest.run("rm /tmp/jit-*.dump")
    seen = {name for sample in report(tracewire) for name in names(sample)}
    assert "work_of_first" in seen and not seen & {"first", "second", "last"}


@pytest.mark.full
def test_python_on_arm64(boot, tracewire):
    tree = python_tree("arm64")
    guest = boot(Spec("qemu-arm64", shares=(tree, PROGRAMS)))
    libraries = tree / "usr/lib/aarch64-linux-gnu"
    tracewire("record", *guest.target, *SAMPLING, "--", libraries / "ld-linux-aarch64.so.1",
              "--library-path", libraries, tree / "usr/bin/python3", "-X", "perf",
              PROGRAMS / "known.py", 1500)
    check_runtime(report(tracewire), python_is_right)
