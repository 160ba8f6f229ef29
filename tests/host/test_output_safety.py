"""An output harms no input, keeps secrets private, and takes no closed stream's place."""

import os
import shutil
import subprocess

import pytest

from scenario import MS, Machine, save

SAMPLES = "-e", "cpu-clock:u"
COUNTS = "stat", "-e", "page-faults:u"
SYMBOLS = "1000 T first\n2000 T second\n"
READERS = [["report"], ["info"], ["profile"], ["sched"], ["export", "--to", "twr"],
           ["export", "--to", "html"]]
RECORDERS = [["record", *SAMPLES], ["trace", *SAMPLES], list(COUNTS)]


def machine(name="board"):
    board = Machine(name)
    board.switch(0, 0, 10)
    board.sample(MS, 0, 10, ("main", "work"))
    return board


@pytest.fixture(autouse=True)
def files(tmp_path):
    save(tmp_path / "trace.twr", machine())
    (tmp_path / "symbols").write_text(SYMBOLS)
    (tmp_path / "key").write_text("ab" * 32)
    (tmp_path / "start-agent").write_text("#!/bin/sh\n")
    (tmp_path / "perf-10.map").write_text("1000 10 compiled\n")
    shutil.copy("/bin/true", tmp_path / "program")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_refused(tracewire, *arguments, **options):
    before = contents(tracewire.folder)
    assert "would overwrite" in tracewire(*arguments, status=2, **options).stderr
    assert {path: path.read_bytes() for path in before} == before


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("command", READERS, ids=" ".join)
@pytest.mark.parametrize("option, file", [("--kallsyms", "symbols"), ("--vmlinux", "program"),
                                          ("-i", "trace.twr")])
def test_a_reader_keeps_each_input_under_any_name(tracewire, tmp_path, command, option, file):
    (tmp_path / "soft").symlink_to(file)
    os.link(tmp_path / file, tmp_path / "hard")
    for name in (file, tmp_path / file, "soft", "hard"):
        check_refused(tracewire, *command, "-o", name, option, file)
    check_refused(tracewire, *command, option, "soft", "-o", file)


@pytest.mark.parametrize("file", ["program", "perf-10.map"])
def test_files_that_a_recording_may_lead_to_are_kept(tracewire, file):
    check_refused(tracewire, "report", "--sysroot", ".", "-o", file)


def test_an_input_is_not_appended_to(tracewire, tmp_path):
    with open(tmp_path / "trace.twr", "a") as recording:
        check_refused(tracewire, "report", stdout=recording)


def test_a_second_target_s_file_replaces_no_input(tracewire, tmp_path):
    save(tmp_path / "two.twr", machine("a"), machine("b"))
    tracewire("export", "two.twr", "--to", "trace.dat", "-o", "out.dat")
    second, = set(tmp_path.glob("out*.dat")) - {tmp_path / "out.dat"}
    (tmp_path / "out.dat").unlink()
    (tmp_path / "two.twr").replace(second)
    check_refused(tracewire, "export", second, "--to", "trace.dat", "-o", "out.dat")


@pytest.mark.usefixtures("agent")
@pytest.mark.parametrize("command", RECORDERS, ids=lambda command: command[0])
def test_a_recorder_keeps_keys_and_programs(tracewire, tmp_path, command):
    check_refused(tracewire, *command, "--key-file", "key", "-o", "key", "--", "true")
    check_refused(tracewire, *command, "-o", "program", "--", "./program")
    tracewire("keygen")
    check_refused(tracewire, *command, "-o", "config/tracewire/key", "--", "true")


@pytest.mark.usefixtures("agent")
def test_record_keeps_inputs_under_the_names_that_it_derives(tracewire, tmp_path):
    check_refused(tracewire, "record", "--agent", "start-agent", "-o", "start-agent", "--", "true")
    check_refused(tracewire, "record", "--kallsyms", "symbols", "--plan", "symbols")
    for name, options in (("trace.twr.old", []), ("trace.0001.twr", ["--rotate", "1M"])):
        (tmp_path / name).write_text(SYMBOLS)
        check_refused(tracewire, "record", *SAMPLES, "--kallsyms", name, *options, "--", "true")


@pytest.mark.parametrize("plan", ["out", "out.old"])
def test_the_agent_keeps_its_plan(tracewire, tmp_path, plan):
    tracewire("record", *SAMPLES, "--plan", plan, "--", "true")
    before = contents(tmp_path)
    result = subprocess.run([tracewire.program.with_name("tracewire-agent"), "--plan", plan,
                             "--output", "out"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1 and "would overwrite the plan" in result.stderr
    assert contents(tmp_path) == before


def test_a_failed_count_leaves_its_output_as_it_was(tracewire, tmp_path):
    tracewire(*COUNTS, "-t", "exec:false", "-o", "symbols", "--", "true", status=1)
    assert (tmp_path / "symbols").read_text() == SYMBOLS


@pytest.mark.usefixtures("agent")
@pytest.mark.parametrize("output", ["out", "link", "-", "/proc/self/fd/1"])
@pytest.mark.parametrize("command", ["export", "record"])
def test_a_recording_is_private_whatever_was_there(tracewire, tmp_path, command, output):
    options = ["--to", "twr"] if command == "export" else [*SAMPLES, "--", "true"]
    (tmp_path / "link").symlink_to("out")
    with open(tmp_path / "out", "w") as out:
        os.fchmod(out.fileno(), 0o644)
        tracewire(command, "-o", output, *options, stdout=out)
    written = tmp_path / ("link" if output == "link" else "out")
    assert mode(written) == 0o600
    assert tracewire.info(written)["targets"]


def test_a_copy_without_stack_memory_keeps_its_mode(tracewire, tmp_path):
    (tmp_path / "symbols").chmod(0o644)
    tracewire("export", "--to", "twr", "--resolved", "-o", "symbols")
    assert mode(tmp_path / "symbols") == 0o644


def closing(*descriptors):
    return lambda: [os.close(each) for each in descriptors]


@pytest.mark.usefixtures("agent")
@pytest.mark.parametrize("closed", [(0,), (1,), (2,), (0, 1, 2)], ids=str)
def test_no_file_takes_a_closed_stream_s_number(tracewire, tmp_path, closed):
    script = 'for fd in 0 1 2; do readlink /proc/$(cat pid)/fd/$fd; done >streams'

    def start():
        (tmp_path / "pid").write_text(str(os.getpid()))
        closing(*closed)()

    tracewire("record", *SAMPLES, "--", "sh", "-c", script, preexec_fn=start)
    streams = (tmp_path / "streams").read_text().split()
    assert all(streams[each] in ("/dev/null", "/dev/full") for each in closed)
    tracewire("report")


def test_a_warning_does_not_land_in_the_output(tracewire, tmp_path):
    save(tmp_path / "other.twr", machine("other"))
    export = "export", "trace.twr", "other.twr", "--to", "pprof", "-o"
    assert tracewire(*export, "open").stderr
    tracewire(*export, "closed", preexec_fn=closing(2))
    assert (tmp_path / "closed").read_bytes() == (tmp_path / "open").read_bytes()


@pytest.mark.parametrize("command", [["report"], ["report", "-o", "/proc/self/fd/1"], ["--version"],
                                     ["--help"], ["report", "--help"], ["keygen", "-"]],
                         ids=" ".join)
def test_a_write_to_a_closed_or_full_stdout_fails(tracewire, command):
    assert "cannot write" in tracewire(*command, preexec_fn=closing(1), status=1).stderr
    with open("/dev/full", "w") as full:
        assert "cannot write" in tracewire(*command, stdout=full, status=1).stderr


def test_reading_a_closed_stdin_fails(tracewire):
    assert "stdin" in tracewire("report", "-", preexec_fn=closing(0), status=1).stderr
