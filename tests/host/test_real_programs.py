"""Stacks of compilers and OpenSSL with default settings, against perf's and against known ones."""

import os
import re
import subprocess

import pytest

from harness import Board, compile_program
from lab.peers import peer
from stack_oracle import describe, names, report, tool, user_frames
from workloads import PERF_FRAMES, WORKLOADS, needs_second_dumps, perf_user_stacks

BOARD = Board.named("qemu-x86_64")
PAGE = 4096


def record(tracewire, *command, options=(), env=None):
    result = tracewire("record", "-e", "cpu-clock", "-g", *options, "--", *command, status=None,
                       env={"HOME": os.environ["HOME"],
                            "XDG_DATA_HOME": str(tracewire.folder / "data"), **(env or {})})
    if result.returncode == 3:
        pytest.skip("this machine allows no perf events")
    assert result.returncode == 0, result.stderr
    return [sample for sample in report(tracewire) if user_frames(sample)]


def check_complete(samples):
    short = [sample for sample in samples if sample["stack_end"] != "complete"]
    print(f"{len(samples) - len(short)} of {len(samples)} complete")
    assert len(samples) > 100 and len(short) <= 0.03 * len(samples), describe(short)


def check_against_perf(tracewire, samples, whole=0.9):
    """perf unwinds the same first dumps. It prints places in files, and a call's last byte."""
    tracewire("export", "--to", "perf.data", "-o", "perf.data")
    theirs = perf_user_stacks(subprocess.run(
        [peer("perf"), "script", "-i", tracewire.folder / "perf.data", "--max-stack", "4096",
         *PERF_FRAMES], check=True, capture_output=True, text=True, errors="replace").stdout)
    compared, different = 0, []
    for sample in samples:
        ours = [frame for frame in user_frames(sample) if not frame.get("inlined")]
        pairs = list(zip(ours, theirs[sample["tid"], sample["time"]]))
        compared += len(pairs) == len(ours)
        if any((int(frame["address"], 16) - place) % PAGE > 1 or frame.get("module") != file
               for frame, (place, _, file) in pairs):
            different.append(sample)
    assert not different, describe(different)
    assert compared > whole * len(samples)


@pytest.mark.parametrize("name", ["OpenSSL RSA", pytest.param("clang", marks=pytest.mark.full)])
def test_stacks_are_complete_and_as_perf_unwinds_them(tracewire, name):
    samples = record(tracewire, *WORKLOADS[name].command)
    check_complete(samples)
    check_against_perf(tracewire, samples)


@pytest.mark.full
@needs_second_dumps
def test_rustc_is_complete_beyond_its_frame_of_half_a_megabyte(tracewire):
    samples = record(tracewire, *WORKLOADS["rustc"].command)
    check_complete(samples)
    check_against_perf(tracewire, samples, whole=0.5)
    assert "--call-graph dwarf" not in tracewire("report").stderr


def test_sha2_whose_table_reads_below_the_stack_pointer(tracewire):
    program = compile_program(BOARD, "digests.c", "-l:libcrypto.so.3")
    # Without the processor's SHA instructions, SHA-256 is written as SHA-512 is.
    samples = record(tracewire, program, env={"OPENSSL_ia32cap": ":~0x20000000"})
    check_complete(samples)
    true = {("SHA512_Update", "by_sha512", "shallow", "main"),
            ("SHA512_Update", "by_sha512", "shallow", "deep", "main"),
            ("SHA256_Update", "by_sha256", "deep", "main")}
    hashing = [sample for sample in samples if sample["stack_end"] == "complete"
               and (names(sample)[0] or "").startswith("libcrypto.so.3+")
               and "main" in names(sample) and len(names(sample)) > 6
               and "_Init" not in str(names(sample)) and "_dl_" not in str(names(sample))]
    assert len(hashing) > 0.8 * len(samples)
    assert {tuple(chain[1:chain.index("main") + 1]) for chain in map(names, hashing)} == true


def test_a_function_without_a_symbol_goes_by_its_address_in_the_file(tracewire):
    samples = record(tracewire, *WORKLOADS["OpenSSL SHA-512"].command)
    check_complete(samples)
    frames = [frame for sample in samples for frame in user_frames(sample)
              if frame["module"].endswith("/libcrypto.so.3")]
    assert all("function" in frame for frame in frames)
    tables = tool("objdump", "--dwarf=frames", frames[0]["module"])
    sizes = {f"libcrypto.so.3+{int(start, 16):#x}": int(end, 16) - int(start, 16)
             for start, end in re.findall(r"pc=(\w+)\.\.(\w+)", tables)}
    unnamed = [frame for frame in frames if "+" in frame["function"]]
    assert len({frame["function"] for frame in unnamed}) > 1
    for frame in unnamed:
        offset = frame.get("offset", 0)
        assert offset <= sizes[frame["function"]]
        start = int(frame["function"].split("+")[1], 16)
        assert (int(frame["address"], 16) - offset - start) % PAGE == 0


def recursion(tracewire, depth, frame_size):
    source = f"""
    #include <time.h>
    __attribute__((noipa)) int descend(int depth) {{
        volatile char room[{frame_size}];
        for (unsigned i = 0; i < sizeof(room); i++) room[i] = 0;
        while (!depth && clock() < 100000) for (volatile int i = 0; i < 100000; i++);
        return (depth && descend(depth - 1)) + room[0];
    }}
    int main(void) {{ return descend({depth}); }}"""
    tool("gcc", "-O2", "-xc", "-", "-o", tracewire.folder / "deep", text=source)
    return tracewire.folder / "deep"


def test_the_dump_limits_a_stack_unless_the_user_does(tracewire):
    samples = record(tracewire, recursion(tracewire, 400, 8), options=("-F", 499))
    deepest = max(samples, key=lambda sample: len(user_frames(sample)))
    assert (names(deepest).count("descend"), deepest["stack_end"]) == (401, "complete")
    assert max(len(sample["stack"]) for sample in report(tracewire, "--max-stack", 127)) == 127
    assert "max-stack" not in tracewire("report").stderr


@pytest.mark.parametrize("frame_size, advice", [(20000, "--call-graph dwarf,40"),
                                                (100000, "beyond the largest dump")])
def test_only_a_size_that_can_help_is_advised(tracewire, frame_size, advice):
    record(tracewire, recursion(tracewire, 0, frame_size), options=("--call-graph", "dwarf,1024"))
    summary = tracewire("report").stderr
    assert advice in summary, summary
