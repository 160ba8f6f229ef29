"""report and info: layout, selectors, several targets and files, and bad input."""

import os
import re
import subprocess

import pytest

from scenario import MS, START, US, Machine, message, save


@pytest.fixture
def recording(tmp_path):
    board = Machine(cpus=8, online="0,5", names={10: "server", 11: "worker"})
    board.switch(0, 0, 10)
    board.wake(1 * MS + 600, 0, 11, onto=5)
    board.switch(2 * MS, 5, 11)
    board.sample(3 * MS, 5, 11, ("main", "work"))
    board.lose(4 * MS, 5, 42)
    board.switch(5 * MS, 5, 0)
    return save(tmp_path / "trace.twr", board)


def times(tracewire, *selectors):
    return [(each["time"] - START) // MS for each in tracewire.jsonl("report", *selectors)]


def test_text_has_the_kernels_layout(tracewire, recording):
    lines = tracewire("report").stdout.splitlines()
    assert lines[1] == "          server-10      [000] .....     1.001001: sched_waking: pid=11"
    assert lines[3].startswith("          worker-11      [005] .....     1.003000: cpu-clock: ")
    assert [line.split()[1] for line in lines[4:6]] == ["work+0x8", "main+0x8"]
    assert "[005] .....     1.004000: [LOST 42 events: ftrace-overrun]" in lines[6]


def test_jsonl_has_the_contracts_keys(tracewire, recording):
    _, wake, _, sample, lost, _ = tracewire.jsonl("report", "-i", recording)
    assert wake == {"type": "event", "target": "board", "time": START + MS + 600, "cpu": 0,
                    "pid": 1, "tid": 10, "comm": "server", "event": "sched:sched_waking",
                    "text": "pid=11", "fields": {"comm": "worker", "pid": 11, "target_cpu": 5}}
    assert sample["type"] == "sample" and sample["period"] == MS and "stack_end" in sample
    assert [frame["function"] for frame in sample["stack"]] == ["work", "main"]
    assert lost == {"type": "lost", "target": "board", "time": START + 4 * MS, "cpu": 5,
                    "count": 42, "cause": "ftrace-overrun"}


@pytest.mark.parametrize("selectors, expected", [
    (["--cpu", "0"], [0, 1]),
    (["--cpu", "3"], []),
    (["--cpu", "8"], []),
    (["--pid", " 10, 999"], [1, 4]),
    (["--comm", "WORK*"], [3, 4, 5]),
    (["-e", "sched_waking,cpu-clock"], [1, 3, 4]),
    (["-e", "sched", "--filter", "next_pid == 11", "-e", "sched_waking"], [1, 2, 4]),
    (["--filter", "next_pid > 0", "--filter", "next_pid < 11"], [0, 4]),
    (["--filter", 'COMM == "server"'], [1, 4]),
    (["--time", "1.001001,1.002000"], [1, 2]),
    (["--time", "+3ms,"], [3, 4, 5]),
])
def test_selectors(tracewire, recording, selectors, expected):
    assert times(tracewire, *selectors) == expected


@pytest.mark.parametrize("arguments, words", [
    (["-e", "sched_swich"], "did you mean 'sched_switch'"),
    (["--target", "bord"], "did you mean 'board'"),
    (["-e", "sched_switch", "--filter", "nope == 1"], "nope"),
    (["--filter", "nope == 1"], "no recorded event has"),
    (["--filter", "next_pid =="], "--filter"),
    (["--pid", "server"], "'server' is not a process"),
    (["--cpu", "2-1"], "not a list of CPUs"),
    (["--time", "5"], "FROM,TO"),
    (["--format", "xml"], "text or jsonl"),
    (["-o", "trace.twr"], "would overwrite the input"),
])
def test_wrong_usage_is_named_and_loses_nothing(tracewire, recording, arguments, words):
    before = recording.read_bytes()
    assert words in tracewire("report", *arguments, status=2).stderr
    assert recording.read_bytes() == before


def test_a_mistyped_command_gets_a_suggestion(tracewire):
    assert "did you mean 'report'" in tracewire("reprot", status=2).stderr
    assert re.match(r"tracewire \d+\.\d+\.\d+\n", tracewire("--version").stdout)
    assert "Examples:" in tracewire("report", "--help").stdout


def test_losses_are_summed_up_and_fail_a_strict_run(tracewire, recording):
    assert "lost 42 events (ftrace-overrun): record with a larger --buffer-size" \
        in tracewire("report").stderr
    tracewire("report", "--strict", status=3)
    tracewire("report", "--strict", "--cpu", "0")


def test_info_lists_every_possible_cpu(tracewire, recording):
    target, = tracewire.info()["targets"]
    assert (target["name"], target["arch"], target["byte_order"]) == ("board", "x86_64", "little")
    assert [(cpu["events"], cpu["lost"]) for cpu in target["cpus"]] \
        == [(2, 0), *[(0, 0)] * 4, (3, 42), (0, 0), (0, 0)]
    assert re.search(r"1-4 +0 +0  offline", tracewire("info").stdout)


def test_names_from_a_target_stay_text(tracewire, tmp_path):
    board = Machine(names={10: '\x1b[2J\n"</b>'})
    board.switch(0, 0, 10)
    board.switch(US, 0, 0)
    save(tmp_path / "trace.twr", board)
    assert '\\x1b[2J\\n"</b>-10' in tracewire("report").stdout.splitlines()[1]
    assert tracewire.jsonl("report")[1]["comm"] == '\x1b[2J\n"</b>'


def test_targets_and_files_share_one_timeline(tracewire, tmp_path):
    machines = [Machine(name) for name in ("a", "b", "a")]
    for step in range(9):
        machines[step % 3].switch(step * MS, 0, 10 + step)
    files = save(tmp_path / "two.twr", *machines[:2]), save(tmp_path / "one.twr", machines[2])
    result = tracewire("report", *files)
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == ["a", "b", "a-3"] * 3
    assert "no common clock" in result.stderr
    assert times(tracewire, files[0], "--target", "b") == [1, 4, 7]


@pytest.fixture
def long_recording(tmp_path):
    board = Machine(cpus=512)
    for step in range(30000):
        board.switch(step * US, step * 7 % 512, 1 + step % 10000)
    return save(tmp_path / "trace.twr", board)


@pytest.mark.parametrize("kind", ["text", "jsonl"])
def test_output_does_not_depend_on_the_threads(tracewire, long_recording, kind):
    one, six = (tracewire("report", "--format", kind, env={"TRACEWIRE_THREADS": threads}).stdout
                for threads in "16")
    assert one == six and one.count("\n") == 30000


def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(tracewire, long_recording):
    with tracewire.start("report") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert "No space left" in tracewire("report", "-o", "/dev/full", status=1).stderr


@pytest.mark.parametrize("contents, words", [
    (b"", "empty"),
    (b"\x7fELF\2\1\1" + bytes(64), "an ELF program"),
    (b"\x1f\x8b\x08" + bytes(64), "gzip"),
    (b"# tracer: nop\n", "the kernel's trace text"),
    (b"hello there\n", "it is text"),
    (b"PERFI", "cut off at offset 5"),
    (b"\x89TWR\n\x1a\n" + bytes(64), "text-mode transfer"),
])
def test_a_file_of_another_kind_is_named(tracewire, tmp_path, contents, words):
    (tmp_path / "input").write_bytes(contents)
    assert words in tracewire("report", "input", status=1).stderr


def test_a_missing_file_leaves_the_output_alone(tracewire, tmp_path):
    (tmp_path / "out").write_text("precious")
    assert "tracewire record" in tracewire("report", "-o", "out", status=1).stderr
    assert "folder" in tracewire("report", os.curdir, "-o", "out", status=1).stderr
    assert (tmp_path / "out").read_text() == "precious"


def test_stdin_is_read_from_a_pipe(tracewire, recording):
    with subprocess.Popen(["cat", recording], stdout=subprocess.PIPE) as cat:
        assert tracewire("report", "-", stdin=cat.stdout).stdout == tracewire("report").stdout


@pytest.mark.parametrize("symbols", [
    "1000 T first\r\n2000 T second\r\n", "\ufeff1000 T first\n\n2000 T second",
    "  1000  T  first \n\t2000\tT\tsecond\n"])
def test_kallsyms_names_addresses_in_event_text(tracewire, tmp_path, symbols):
    board = Machine(events={"test:call": ("site:q", '"%ps", (void *)REC->site')})
    board.event(0, 0, "test:call", 0x1010)
    save(tmp_path / "trace.twr", board)
    (tmp_path / "symbols").write_text(symbols)
    assert tracewire.jsonl("report", "--kallsyms", "symbols")[0]["text"] == "first"


@pytest.mark.parametrize("symbols", [b"", b"not symbols\n", "1000 T first\n".encode("utf-16")])
def test_kallsyms_without_symbols_is_refused(tracewire, recording, tmp_path, symbols):
    (tmp_path / "symbols").write_bytes(symbols)
    assert "symbols has no line" in tracewire("report", "--kallsyms", "symbols", status=1).stderr


def test_a_copy_of_a_recording_is_private(tracewire, recording, tmp_path):
    tracewire("export", "--to", "twr", "-o", "copy.twr")
    assert (tmp_path / "copy.twr").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("boot, text", [
    (b"# Current\n", "first"), (b"text delta:\t0\ndata delta:\t0\n", "first"),
    (b"text delta:\t4096\ndata delta:\t4096\n", "0x1010"), (b"2000\t[kernel]\n", "0x1010")])
def test_this_boot_s_symbols_name_no_address_of_an_earlier_one(tracewire, tmp_path, boot, text):
    board = Machine(events={"test:call": ("site:q", '"%ps", (void *)REC->site')})
    board.messages += [message(boot, kernel_file={"kind": "LAST_BOOT_INFO"}),
                       message(b"1000 T first\n2000 T second\n", kernel_file={"kind": "KALLSYMS"})]
    board.event(0, 0, "test:call", 0x1010)
    save(tmp_path / "trace.twr", board)
    assert tracewire.jsonl("report")[0]["text"] == text
