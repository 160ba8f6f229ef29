"""Generated code on this machine: Python, Node, Java, and jitdump files."""

import shutil

import pytest

from harness import Board, compile_program
from lab.base import run
from lab.peers import peer
from runtimes import (JAVA_FRAMES, JAVA_MAP, PROGRAMS, check_runtime, check_states, java,
                      java_is_right, level, node, node_is_right, python, python_is_right)
from stack_oracle import names, user_frames

QUICK = "-XX:TieredStopAtLevel=1"
CONDA = [pytest.param(version, marks=pytest.mark.full) for version in ("3.12", "3.14")]


def record(tracewire, command):
    """Also removes what the runtime left in /tmp, so that names can only be the recording's."""
    tracewire("record", "-e", "cpu-clock", "-g", "--", *command)
    for pid in {sample["pid"] for sample in tracewire.jsonl("report", "--max-stack", 1)}:
        for path in f"/tmp/perf-{pid}.map", f"/tmp/jit-{pid}.dump", f"jit-{pid}.dump":
            (tracewire.folder / path).unlink(missing_ok=True)
    return tracewire.jsonl("report")


def known_python(version="debian", option="perf"):
    return [*python(version), "-X", option, PROGRAMS / "known.py", 6000]


def dumping_jit():
    return compile_program(Board.named("qemu-x86_64"), "dumping_jit.c", "-fomit-frame-pointer")


@pytest.mark.parametrize("version", ["debian", *CONDA])
def test_python_with_its_trampolines(tracewire, version):
    samples = record(tracewire, known_python(version))
    check_runtime(samples, python_is_right)
    # The child's outermost trampoline is only in its parent's map.
    child = [sample for sample in samples if sample["pid"] != samples[0]["pid"] and
             any("level_0" in (name or "") for name in names(sample))]
    assert child
    for sample in child:
        assert f"py::<module>:{PROGRAMS}/known.py" in names(sample)


def test_python_with_a_jitdump_file(tracewire):
    samples = record(tracewire, known_python(option="perf_jit"))
    # Python buffers the file, and the child ends without writing it.
    check_runtime([sample for sample in samples if sample["pid"] == samples[0]["pid"]],
                  python_is_right)


def test_the_python_view_has_what_pythons_traceback_has(tracewire):
    script = tracewire.folder / "a:b.py"
    script.write_text("import sys\n"
                      "class Shape:\n"
                      "    def draw(self, _):\n"
                      "        frame = sys._getframe()\n"
                      "        while frame:\n"
                      "            print(frame.f_code.co_qualname, file=open('callers', 'a'))\n"
                      "            frame = frame.f_back\n"
                      "        for _ in range(5000000): pass\n"
                      "def paint(): list(map(Shape().draw, [1]))\n"
                      "paint()\n")
    record(tracewire, [*python(), "-X", "perf", script])
    callers = (tracewire.folder / "callers").read_text().split()
    drawing = [sample for sample in tracewire.jsonl("report", "--python")
               if names(sample)[:1] == ["Shape.draw"]]
    assert len(drawing) > 10
    for sample in drawing:
        assert [(frame["function"], frame["file"]) for frame in sample["stack"]] == [
            (name, str(script)) for name in callers]
    cut = tracewire.jsonl("report", "--python", "--max-stack", 2)
    assert (["Shape.draw", "paint"], "max-stack") in [
        (names(sample), sample.get("stack_end")) for sample in cut]
    profile = tracewire("profile", "--python").stdout
    assert "Shape.draw" in profile and "_PyEval" not in profile


def test_the_python_view_names_the_flag_that_it_needs(tracewire):
    record(tracewire, [*python(), PROGRAMS / "known.py", 500])
    assert "with -X perf" in tracewire("profile", "--python").stderr
    assert "-X perf" not in tracewire("profile").stderr


def test_node_with_its_map(tracewire):
    check_runtime(record(tracewire, node("--perf-basic-prof", rounds=2500)), node_is_right)


@pytest.mark.parametrize("flags", [
    [], pytest.param(["--perf-prof-unwinding-info"], marks=pytest.mark.full)],
    ids=["plain", "tables"])
def test_node_with_a_jitdump_file_has_lines(tracewire, flags):
    samples = record(tracewire, node("--perf-prof", *flags, rounds=2500))
    check_runtime(samples, node_is_right)
    source = (PROGRAMS / "known.js").read_text().split("\n")
    calls = [(callee, caller) for sample in samples
             for callee, caller in zip(user_frames(sample), user_frames(sample)[1:])
             if all("*level_" in frame.get("function", "") for frame in (callee, caller))]
    assert calls
    # Node 20 sometimes logs stray bytes for a file's name, so only the lines are judged.
    for callee, caller in calls:
        assert f"level_{level(callee['function'])}(" in source[caller["line"] - 1]


def test_java_with_frame_pointers(tracewire):
    check_runtime(record(tracewire, java(JAVA_FRAMES, *JAVA_MAP, rounds=150000)), java_is_right)
    assert "without names" not in tracewire("report").stderr


# The quick compiler never touches the frame pointer, so it stays an outer frame's.
@pytest.mark.parametrize(
    "flags", [[QUICK], [], [QUICK, "-XX:CompileCommand=exclude,Known::level_2"]],
    ids=["quick", "tiered", "called-from-the-interpreter"])
def test_java_without_frame_pointers_is_not_called_complete(tracewire, flags):
    check_runtime(record(tracewire, java(*flags, *JAVA_MAP, rounds=50000)), java_is_right, share=0)
    assert "-XX:+PreserveFramePointer" in tracewire("report").stderr


@pytest.mark.parametrize("command, flag", [
    (lambda: node(rounds=1000), "--perf-basic-prof"),
    (lambda: java(JAVA_FRAMES, rounds=30000), "-XX:+DumpPerfMapAtExit")], ids=["node", "java"])
def test_hot_code_without_names_gets_its_runtimes_flag(tracewire, command, flag):
    record(tracewire, command())
    assert flag in tracewire("profile").stderr


def test_a_dump_names_code_by_the_time_of_each_sample(tracewire):
    check_states(record(tracewire, [dumping_jit(), tracewire.folder, 60]))
    tracewire("export", "--to", "twr", "--resolved", "-o", "copy.twr")
    check_states(tracewire.jsonl("report", "copy.twr"))


@pytest.mark.parametrize("clock", [["-k", "mono"], []], ids=["monotonic", "perfs-own"])
def test_perf_data_finds_its_dump_in_a_sysroot(tracewire, clock):
    folder = tracewire.folder
    run([peer("perf"), "record", "-N", "-B", "-e", "cpu-clock:u", "-F", 999, *clock,
         "--call-graph", "dwarf", "-o", folder / "perf.data", dumping_jit(), folder, 60])
    inside = folder / "root" / folder.relative_to("/")
    inside.mkdir(parents=True)
    shutil.move(next(folder.glob("jit-*.dump")), inside)
    samples = tracewire.jsonl("report", "--sysroot", folder / "root", "perf.data")
    if clock:
        check_states(samples)
    else:
        assert {names(sample)[1] for sample in samples if names(sample)[0] == "work_of_last"} == {
            "last"}
    assert "without names" in tracewire("report", "perf.data").stderr
