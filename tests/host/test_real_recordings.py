"""The files in tests/recordings/ against the kernel's own answers, and the program's source."""

import re

import pytest

import wire
from real_recordings import RECORDINGS, kernel_text, overruns, rows_of, sysroot_of
from recording import losses
from stack_oracle import names


@pytest.mark.parametrize("suffix", [".twr", ".dat"])
@pytest.mark.parametrize("name", ["x86_64-events", "arm-events", "s390x-events", "s390x-gaps"])
def test_text_is_the_kernels(tracewire, real, name, suffix):
    """The kernel's text starts where the agent stopped reading."""
    ours = rows_of(tracewire("report", real(name + suffix)).stdout)
    kernel = rows_of(kernel_text(name))
    assert kernel and {cpu: ours[cpu][-len(rows):] for cpu, rows in kernel.items()} == kernel


@pytest.mark.parametrize("suffix", [".twr", ".dat"])
def test_losses_are_the_kernels(tracewire, real, suffix):
    lost = losses(tracewire.jsonl("report", real(f"s390x-lost{suffix}")))
    assert sorted((loss["cpu"], loss["count"]) for loss in lost) == list(enumerate(overruns()))


@pytest.mark.parametrize("arch", ["x86_64", "arm64", "arm", "s390x"])
def test_the_hot_stack_is_the_sources(tracewire, real, arch):
    samples = tracewire.jsonl("report", real(f"{arch}-stacks.twr"), "--sysroot", sysroot_of(arch))
    expected, whole = ["mix", "checksum_block", "run_round", "main"], 0
    for sample in (sample for sample in samples if "mix" in names(sample)):
        stack = names(sample)[names(sample).index("mix"):][:len(expected)]
        assert stack == expected[:len(stack)]
        assert stack == expected or sample["stack_end"] == "dump-too-small"
        whole += stack == expected
    assert whole > 20


def test_they_are_small_and_name_no_checkout():
    files = [path for path in RECORDINGS.rglob("*") if path.suffix != ".py" and path.is_file()]
    assert 0 < sum(path.stat().st_size for path in files) < 1_500_000
    for path in files:
        contents = path.read_bytes()
        if path.suffix == ".twr":
            contents = b"".join(wire.expand(stored[1], stored[wire.HEADER.size + 4:])
                                for *_, stored in wire.frames(path))
        assert not re.search(rb"/home/|/\.cache/|/tests/programs", contents.replace(
            b"./tests/programs", b"")), path
