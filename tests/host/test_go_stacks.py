"""Go programs on this machine: their names, their roots, and the switches between their stacks."""

import random
import re
import shutil
from pathlib import Path

import pytest

from go_programs import (ONE_DUMP, SAMPLES, Code, build, check_all_work, check_callers,
                         check_calls, go_command, places, record, tally)
from lab.base import run
from stack_oracle import describe, names, report, user_frames
from workloads import HAS_SECOND_DUMPS, needs_second_dumps

NEWEST = pytest.param("newest", marks=pytest.mark.full)
versions = pytest.mark.parametrize("version", ["debian", NEWEST])
WORK = ["compute", "allocate", "clock", "syscalls", "signals", "fault"]


def below(samples, function):
    return [sample for sample in samples if function in names(sample)]


@needs_second_dumps
@versions
@pytest.mark.parametrize("kind", ["stripped", "cgo", *(
    pytest.param(other, marks=pytest.mark.full) for other in ("plain", "pie", "cgo-pie"))])
def test_stacks_are_whole_and_have_the_callers_that_the_runtime_lists(tracewire, version, kind):
    program = build(version, kind)
    check_all_work(tracewire, program, kind, 0.15,
                   code=Code(program) if kind in ("plain", "cgo") else None)


@needs_second_dumps
def test_a_copy_of_a_recording_keeps_both_stacks(tracewire):
    samples, _ = record(tracewire, build("debian", "cgo"), 0.05, ["libc", "nested", "grow"])
    tracewire("export", "--to", "twr", "-o", "copy.twr")
    copied = list(filter(user_frames, report(tracewire, "copy.twr")))
    assert below(copied, "c_nest") and copied == samples


@versions
@pytest.mark.parametrize("kind", [pytest.param("stripped", marks=pytest.mark.full), "cgo"])
def test_one_dump_and_frame_pointers_serve_for_plain_work(tracewire, version, kind):
    program = build(version, kind)
    works = WORK + ["c"] * kind.startswith("cgo")
    samples, callers = record(tracewire, program, 0.3, works, *ONE_DUMP)
    check_callers(samples, callers, works)
    share, others = tally(samples)
    assert share >= 0.97, others
    if kind == "cgo":
        check_calls(samples, Code(program))


@versions
@pytest.mark.parametrize("work, switch", [
    ("allocate", "runtime.systemstack"), ("clock", "time.now"),
    ("signals", "runtime.sigtramp"), ("c", "runtime.asmcgocall")])
def test_a_stack_goes_on_to_the_goroutine_behind_a_switch(tracewire, version, work, switch):
    program = build(version, "cgo")
    samples, _ = record(tracewire, program, 0.5, [work], "-F", 4000, *ONE_DUMP)
    crossed = [sample for sample in below(samples, switch) if "main.perform" in names(sample)]
    assert any(sample["stack_end"] == "complete" for sample in crossed), describe(samples)
    check_calls(samples, Code(program))


@versions
def test_a_stack_that_lacks_callers_says_so(tracewire, version):
    program = build(version, "cgo")
    samples, _ = record(tracewire, program, 0.3, ["callback", "libc", "grow", "yield"], *ONE_DUMP)
    check_calls(samples, Code(program))
    called_back = {sample["stack_end"] for sample in below(samples, "main.calledBack")}
    assert "gap" in called_back and "complete" not in called_back
    growing = [sample for sample in below(samples, "runtime.copystack")
               if names(sample)[-3:-1] == ["runtime.copystack", "runtime.newstack"]]
    assert growing and "complete" not in {sample["stack_end"] for sample in growing}
    assert all((sample["stack_end"] == "complete") == ("main.inLibc" in names(sample))
               for sample in below(samples, "c_sort"))
    assert "where Go switched stacks" in tracewire("report").stderr


@versions
def test_lines_and_inlined_calls_are_those_of_the_debug_information(tracewire, version):
    program = build(version, "plain")
    samples, _ = record(tracewire, program, 0.5, ["allocate"])
    chains = {}
    for sample in samples:
        frames = user_frames(sample)
        depth = next(i for i, frame in enumerate(frames) if not frame.get("inlined")) + 1
        if frames[0].get("module") == str(program) and frames[0].get("file", "").endswith(".go"):
            chains[frames[0]["address"]] = [(Path(file).name, line)
                                            for _, file, line in places(sample)[:depth]]
    answers = run(["llvm-symbolizer", f"--obj={program}", "--functions=none", "--basenames",
                   *chains]).strip().split("\n\n")
    assert sum(len(chain) > 1 for chain in chains.values()) > 5
    assert list(chains.values()) == [
        [(file, int(line)) for file, line in re.findall(r"(\S+?):(\d+):\d+", answer)]
        for answer in answers]


@versions
def test_a_program_that_others_wrote(tracewire, version):
    root = Path(run([go_command(version), "env", "GOROOT"]).strip())
    tracewire("record", *SAMPLES, "--", root / "bin/gofmt", "-l", root / "src/net/http")
    samples = [sample for sample in report(tracewire) if user_frames(sample)]
    assert {names(sample)[-1] for sample in below(samples, "go/parser.ParseFile")
            if sample["stack_end"] == "complete"} == {"runtime.goexit"}
    whole, others = tally(samples)
    print(f"{whole:.1%} of {len(samples)} complete")
    assert whole >= (0.97 if HAS_SECOND_DUMPS else 0.8), others


def test_a_build_id_outside_the_note_segment_is_the_same_on_both_ends(tracewire):
    """The newest Go leaves its own there."""
    source, program = tracewire.folder / "spin.go", tracewire.folder / "spin"
    source.write_text("package main\nvar n int\nfunc main() { for n < 3e8 { n++ } }\n")
    run(["go", "build", "-ldflags=-B 0x0123456789abcdef", "-o", program, source],
        env={**tracewire.env, "GO111MODULE": "off"})
    image = bytearray(program.read_bytes())
    for at in range(64, 64 + 56 * image[56], 56):
        if image[at:at + 4] == b"\4\0\0\0":  # PT_NOTE
            image[at] = 0
    program.write_bytes(image)
    tracewire("record", *SAMPLES, "--", program)
    assert below(report(tracewire), "main.main")


def test_damaged_tables_give_other_names_at_worst(tracewire):
    program = Path(shutil.copy(build("debian", "stripped"), tracewire.folder))
    samples, _ = record(tracewire, program, 0.1, ["allocate", "clock", "signals"])
    start, size = (int(number, 16) for number in re.search(
        r"\.gopclntab +\w+ +\w+ (\w+) (\w+)", run(["readelf", "-SW", program])).groups())
    original, outcomes = program.read_bytes(), set()
    for seed in range(8):
        chance, image = random.Random(seed), bytearray(original)
        for _ in range(4**seed):
            image[start + chance.randrange(size if seed > 1 else 72)] = chance.randrange(256)
        program.write_bytes(image)
        damaged = list(filter(user_frames, report(tracewire, "--sysroot", "/")))
        assert len(damaged) == len(samples)
        outcomes.add(describe(damaged))
    assert len(outcomes) > 2
