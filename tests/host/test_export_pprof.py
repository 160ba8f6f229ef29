"""Go's own tools judge the pprof export of real programs."""

import re
import shutil
import subprocess
from collections import Counter

import pytest

from go_programs import SAMPLES, go_command
from harness import ROOT, Board, compile_program
from lab.base import CACHE


@pytest.fixture
def go(tracewire, tmp_path):
    def run(*arguments, version="debian"):
        done = subprocess.run([go_command(version), *arguments], cwd=tmp_path, text=True,
                              env={**tracewire.env, "GOCACHE": str(CACHE / "go/cache"),
                                   "CGO_ENABLED": "0"},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout
        return done.stdout
    return run


@pytest.mark.parametrize("flags, version", [([], "debian"), *(
    pytest.param(*case, marks=pytest.mark.full) for case in (
        (["-no-pie"], "debian"), (["-fuse-ld=lld"], "debian"), ([], "newest"),
        (["-fuse-ld=lld"], "newest")))])
def test_pprof_disassembles_a_program_that_ran_at_two_addresses(tracewire, go, flags, version):
    program = compile_program(Board.named("qemu-x86_64"), "pipeline.c", *flags)
    tracewire("record", *SAMPLES, "--", "sh", "-c", f"{program} 8; {program} 8")
    tracewire("export", "--to", "pprof", "-o", "cpu.pb.gz")

    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    raw = go("tool", "pprof", "-raw", "cpu.pb.gz")
    assert re.search(rf"Mappings\n\d+: 0x\w+/0x\w+/0x\w+ {program} {build_id}", raw)
    assert raw.count(f" {program} ") == 1

    listing = go("tool", "pprof", "-sample_index=samples", "-disasm=mix|run_round", "cpu.pb.gz",
                 version=version)
    flat, callers, start = Counter(), Counter(), {}
    for line in listing.splitlines():
        if routine := re.match(r"ROUTINE =+ (\w+)", line):
            function = routine[1]
        elif row := re.match(r" +(\S+) +(\S+) +([0-9a-f]+): (\S+)", line):
            own, total = (int(count.replace(".", "0")) for count in row.groups()[:2])
            flat[function, int(row[3], 16) - start.setdefault(function, int(row[3], 16))] += own
            callers[row[4].lower()[:4]] += (total - own) * (function == "run_round")
    stacks = [[frame for frame in sample["stack"] if not frame.get("inlined")]
              for sample in tracewire.jsonl("report")]
    expected = Counter((stack[0]["function"], stack[0]["offset"]) for stack in stacks
                       if stack[0].get("module") == str(program)
                       and stack[0].get("function") in ("mix", "run_round"))
    assert expected and +flat == expected
    assert callers.most_common(1)[0][0] == "call"


@pytest.mark.full
@pytest.mark.parametrize("flags", [[], ["-ldflags=-s -w", "-buildmode=pie"]])
def test_go_optimizes_by_the_profile(tracewire, go, tmp_path, flags):
    shutil.copytree(ROOT / "tests/programs/go-pgo", tmp_path, dirs_exist_ok=True)
    build = "build", "-buildvcs=false", "-o", "hot"
    go(*build, *flags, version="newest")
    tracewire("record", *SAMPLES, "--", "./hot")
    tracewire("export", "--to", "pprof", "-o", "cpu.pprof")

    raw = go("tool", "pprof", "-raw", "cpu.pprof", version="newest")
    source = (tmp_path / "hot.go").read_text().splitlines()
    starts = dict(re.findall(r" main\.(\w+) \S+ s=(\d+)", raw))
    assert {"main", "mix", "rotate"} <= set(starts)
    assert all(source[int(line) - 1].startswith(f"func {name}(") for name, line in starts.items())

    inlined = "inlining call to mix"
    assert inlined not in go(*build, "-gcflags=-m", version="newest")
    assert inlined in go(*build, "-gcflags=-m", "-pgo=cpu.pprof", version="newest")
    assert "ROUTINE ======================== main.mix" in go(
        "tool", "pprof", "-list=main.mix", "cpu.pprof", version="newest")
