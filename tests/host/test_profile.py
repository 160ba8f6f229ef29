"""`profile` and the pprof export on stacks whose weights are known."""

import re
import subprocess

import pytest

from profiles import folded, table
from scenario import BLOCKED, EXITED, MS, SLEEPING, Machine, save

STACKS = {("main", "parse", "copy"): 30, ("main", "render", "copy"): 20, ("main", "render"): 40,
          ("main", "walk", "walk", "walk"): 10}


def sampled(stacks=STACKS, name="board", **options):
    board, time = Machine(name, names={1: "app", 2: "helper"}), 0
    for stack, count in stacks.items():
        for _ in range(count):
            time += MS
            on_helper = "parse" in stack
            board.sample(time, int(on_helper), 1 + on_helper, stack, **options)
    return board


@pytest.fixture
def profile(tracewire, tmp_path):
    save(tmp_path / "trace.twr", sampled())
    return lambda *options, **more: tracewire("profile", *options, **more).stdout


def test_flat_counts_recursion_once(profile):
    assert table(profile()) == [("copy", 50, 50), ("render", 40, 60), ("walk", 10, 10),
                                ("main", 0, 100), ("parse", 0, 30)]
    assert table(profile("--sort", "total", "--min-percent", "50%")) == \
        [("main", 100, 0), ("render", 60, 40), ("copy", 50, 50)]
    assert "of stacks incomplete" in profile().splitlines()[0]


def test_tree(profile):
    rows = [row for row in table(profile("--format", "tree", "--comm", "app"))
            if row[0] != "[incomplete]"]
    assert [row[0] for row in rows] == ["app", "main", "├─ render", "│  copy", "└─ walk",
                                        "   walk", "   walk"]
    assert rows[2][1:] == (85.71, 57.14)


def test_callers_and_callees(profile):
    assert table(profile("--callers", "copy"))[:2] == [("copy", 50), ("├─ parse", 30)]
    assert table(profile("--callers", "co*", "--format", "flat")) == \
        [("copy", 50), ("main", 50), ("parse", 30), ("render", 20)]
    assert table(profile("--callees", "render")) == [("render", 60, 40), ("copy", 20, 20)]
    assert table(profile("--invert"))[0] == ("copy", 50)


def test_a_mistyped_function_gets_a_suggestion(profile, tracewire):
    assert "did you mean 'render'" in tracewire("profile", "--callers", "rendr", status=1).stderr


def test_by_thread_and_cpu(profile):
    assert table(profile("--by", "thread")) == [("app-1", 70), ("helper-2", 30)]
    assert table(profile("--by", "CPU")) == [("CPU 0", 70), ("CPU 1", 30)]


def test_an_empty_selection_is_an_answer(profile, tracewire):
    result = tracewire("profile", "--cpu", "2")
    assert result.stdout == "" and "matches the selectors" in result.stderr


def test_folded(profile):
    assert folded(profile("--format", "folded")) == {
        ";".join(("helper" if "parse" in stack else "app", *stack)): count * MS
        for stack, count in STACKS.items()}


def test_samples_weigh_their_period_and_events_stay_apart(tracewire, tmp_path):
    board = sampled({("rare",): 1}, period=9 * MS)
    board.sample(2 * MS, 0, 1, ("often",))
    board.sample(3 * MS, 0, 1, ("touch",), period=7, counter="page-faults")
    save(tmp_path / "trace.twr", board)
    assert folded(tracewire("profile", "--format", "folded").stdout) == {
        "cpu-clock;app;rare": 9 * MS, "cpu-clock;app;often": MS, "page-faults;app;touch": 7}
    assert table(tracewire("profile").stdout) == [("rare", 90, 90), ("often", 10, 10)]


def test_targets_stay_apart(tracewire, tmp_path):
    save(tmp_path / "trace.twr", sampled({("f",): 1}, "one"), sampled({("f",): 2}, "two"))
    assert folded(tracewire("profile", "--format", "folded").stdout) == \
        {"one;app;f": MS, "two;app;f": 2 * MS}
    assert "two: cpu-clock: 2 samples" in tracewire("profile").stdout


def test_diff(profile, tmp_path):
    old = save(tmp_path / "old.twr", sampled({("main", "render"): 5, ("main", "gone"): 15}))
    assert table(profile("--diff", old, "--shares")) == [
        ("gone", -75, 75, 0), ("copy", 50, 0, 50), ("render", 15, 25, 40), ("walk", 10, 0, 10)]
    assert f"main;render {5 * MS} {40 * MS}\n" in profile("--diff", old, "--format", "folded")


def test_diff_never_overwrites_an_input(tracewire, tmp_path):
    files = [save(tmp_path / name, sampled()) for name in ("old.twr", "new.twr")]
    for file in files:
        tracewire("profile", "--diff", *files, "-o", file, status=2)
        assert file.read_bytes().startswith(b"\x89TWR")


def test_one_member_of_a_group_can_be_chosen(tracewire, real):
    def events(*options):
        text = tracewire("profile", real("s390x-group.twr"), *options).stdout
        return re.findall(r"^(\S+): \d+ samples", text, re.M)

    assert events() == ["cpu-clock", "page-faults", "context-switches"]
    assert events("-e", "page-faults") == ["page-faults"]


def test_names_cannot_break_a_line_or_reach_the_terminal(tracewire, tmp_path):
    save(tmp_path / "trace.twr", sampled({("a;b\x1b[2J",): 1}))
    assert folded(tracewire("profile", "--format", "folded").stdout) == {"app;a:b\\x1b[2J": MS}
    assert "\x1b" not in tracewire("profile").stdout


def test_stackless_events_are_counted_when_named(tracewire, tmp_path):
    board = Machine(names={5: "worker"})
    board.switch(0, 0, 5)
    board.wake(1, 0, 6)
    save(tmp_path / "trace.twr", board)
    assert "record with -e cpu-clock" in tracewire("profile", status=1).stderr
    assert re.search(r"100.00% +1  worker-5",
                     tracewire("profile", "-e", "sched_waking", "--by", "thread").stdout)


def test_stacks_without_their_image_are_marked(tracewire, real):
    file = real("s390x-stacks.twr")
    share = re.search(r"([\d.]+)% of stacks incomplete", tracewire("profile", file).stdout)
    assert float(share[1]) > 90
    assert "pipeline;[incomplete];" in tracewire("profile", "--format", "folded", file).stdout


@pytest.mark.full
def test_go_reads_the_pprof_export(tracewire, tmp_path):
    board = sampled()
    board.sample(200 * MS, 0, 1, ("touch",), period=7, counter="page-faults")
    board.lose(201 * MS, 0, 42)
    save(tmp_path / "trace.twr", board)
    tracewire("export", "--to", "pprof", "-o", "cpu.pb.gz")

    def pprof(*options):
        return subprocess.run(["go", "tool", "pprof", *options, "cpu.pb.gz"], cwd=tmp_path,
                              env=tracewire.env, check=True, capture_output=True, text=True).stdout

    rows = re.findall(r"^ *(\d+)(?:ms)? .* (\d+)ms +\S+  (\w+)$", pprof("-top", "-unit=ms"), re.M)
    assert {name: (int(flat), int(total)) for flat, total, name in rows} == {
        "copy": (50, 50), "render": (40, 60), "walk": (10, 10), "main": (0, 100), "parse": (0, 30)}
    assert re.search(r"^ +7 .* touch$", pprof("-top", "-sample_index=page-faults"), re.M)
    assert "lost 42 events" in pprof("-comments")
    assert "helper" in pprof("-tags")


def test_a_function_graph_weighs_its_time(tracewire, real):
    file = real("s390x-graph.twr")
    own_time = sum(row["self"] for row in tracewire.jsonl("graph", "--summary", file))
    stacks = folded(tracewire("profile", "--format", "folded", file).stdout)
    assert sum(stacks.values()) == own_time
    assert "head;vfs_read;rw_verify_area" in stacks


def test_wall_clock_time_comes_from_the_scheduler(tracewire, tmp_path):
    """The periods claim 2 ms, as after throttling, of 10 ms that the thread ran."""
    board = Machine(names={1: "app", 2: "disk"})
    board.switch(0, 0, 1)
    board.sample(3 * MS, 0, 1, ("first",))
    board.switch(4 * MS, 0, 2, BLOCKED)
    board.wake(24 * MS, 0, 1)
    board.switch(26 * MS, 0, 1, SLEEPING)
    board.sample(30 * MS, 0, 1, ("second",))
    board.switch(32 * MS, 0, 0, EXITED)
    save(tmp_path / "trace.twr", board)
    assert folded(tracewire("profile", "--off-cpu", "--format", "folded").stdout) == {
        "app;first": 3 * MS, "app;second": 5 * MS, "app;[running, not sampled]": 2 * MS,
        "app;[blocked, woken by disk]": 20 * MS, "app;[waiting for a CPU]": 2 * MS}
    assert "31.2% running" in tracewire("profile", "--off-cpu").stdout
