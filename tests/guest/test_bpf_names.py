"""BPF programs have their names, though they come and go and take each other's addresses."""

import re
import subprocess
from collections import Counter

import pytest

from harness import Spec, full, on
from lab.peers import peer, peer_shares
from stack_oracle import report

# Debian's s390x kernel only interprets BPF.
WITH_JIT = ("qemu-x86_64", full("qemu-arm"), full("qemu-arm64"))
NAMES = ("first", "second", "third")
SAMPLING = ("-e", "cpu-clock", "-F", "999", "-g")


@pytest.fixture
def program(guest):
    """Unless BPF is compiled to machine code, only the kernel's interpreter is sampled."""
    settings = [f"/proc/sys/net/core/bpf_jit_{name}" for name in ("enable", "kallsyms")]
    before = [guest.run(f"cat {path}").stdout.strip() for path in settings]
    guest.run("; ".join(f"echo 1 >{path}" for path in settings))
    yield guest.build("bpf_programs.c")
    guest.run("; ".join(f"echo {value} >{path}" for value, path in zip(before, settings)))


def in_programs(samples):
    return [(sample["comm"], sample["stack"][0]) for sample in samples
            if sample["stack"] and sample["stack"][0].get("module") == "[bpf]"]


def check_names(samples, names):
    for comm, frame in in_programs(samples):
        assert re.fullmatch(f"bpf_prog_[0-9a-f]{{16}}_{comm}", frame["function"])
    counts = Counter(comm for comm, _ in in_programs(samples))
    assert set(counts) == set(names) and min(counts.values()) >= 5, counts
    unnamed = [sample for sample in samples if sample["comm"] in names
               and sample["stack"][0].get("kernel") and "function" not in sample["stack"][0]]
    assert not unnamed


@on(*WITH_JIT, full(Spec(kernel="5.10")))
def test_programs_that_live_only_during_the_recording(guest, tracewire, program):
    tracewire("record", *guest.target, *SAMPLING, "--", program, *NAMES)
    samples = report(tracewire)
    check_names(samples, NAMES)

    tracewire("export", "--to", "twr", "-o", "copy.twr")
    assert in_programs(report(tracewire, "copy.twr")) == in_programs(samples)


def test_perf_reads_the_same_names_in_an_export(guest, tracewire, program, tmp_path):
    tracewire("record", *guest.target, *SAMPLING, "--", program, *NAMES)
    tracewire("export", "--to", "perf.data", "-o", "out.data")
    script = subprocess.run([peer("perf"), "script", "-i", tmp_path / "out.data", "-G", "-F",
                             "comm,ip,sym"], capture_output=True, text=True, check=True).stdout

    assert re.findall(r"(\w+) +\w+ (bpf_prog_[0-9a-f]{16}_\w+)", script) == [
        (comm, frame["function"]) for comm, frame in in_programs(report(tracewire))] != []


@on(*WITH_JIT)
def test_a_program_from_before_the_recording(guest, tracewire, program):
    tracewire("record", *guest.target, *SAMPLING, "--", "true")
    job = guest.start(f"exec {program} lasting")
    guest.run(f"until grep -q lasting /proc/{job.pid}/comm; do :; done")
    tracewire("record", *guest.target, *SAMPLING, "-p", job.pid, "-d", "0.3")
    job.signal("KILL")
    check_names(report(tracewire), ["lasting"])


@on(full(Spec(shares=peer_shares())))
def test_a_file_of_perfs(guest, tracewire, program):
    guest.run(f"{peer('perf')} record {' '.join(SAMPLING)} -N -o /tmp/perf.data {program} "
              f"{' '.join(NAMES)}; mv /tmp/perf.data /shared; chmod a+r /shared/perf.data; "
              "dd if=/proc/kallsyms of=/shared/kallsyms ibs=4k obs=1M")
    check_names(report(tracewire, guest.shared / "perf.data", "--kallsyms",
                       guest.shared / "kallsyms"), NAMES)
