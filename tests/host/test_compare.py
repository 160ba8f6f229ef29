"""--diff, --baseline and --fail-if, on inputs whose changes and noise are known."""

import json
import random
import re

import pytest

from scenario import MS, US, Machine, save

GATE = 4


def sampled(counts, **options):
    board, time = Machine(), 0
    for stack, count in counts.items():
        for _ in range(count):
            time += MS
            board.sample(time, 0, 1, tuple(stack.split(";")), **options)
    return board


@pytest.fixture
def profile(tracewire):
    save(tracewire.folder / "old.twr",
         sampled({"main;mix<int>": 400, "main;load;copy": 580, "main;gone": 20}))
    save(tracewire.folder / "trace.twr",
         sampled({"main;mix<int>": 1200, "main;load;copy": 600, "main;log": 198, "main;rare": 2}))
    return lambda *options, **more: tracewire("profile", "--diff", "old.twr", *options, **more)


def rows(text):
    return [re.split(r"  +", line.strip()) for line in text.splitlines()]


def test_a_profile_compares_cost_and_begins_with_the_total(profile):
    text = profile().stdout
    # The counts' difference has a deviation of sqrt(1000 + 2000) samples.
    assert text.startswith("cpu-clock: +100.0% (1.00 s to 2.00 s, noise 107 ms)\n")
    assert rows(text)[5:] == [["+800 ms", "+200.0%", "400 ms", "1.20 s", "mix<>"],
                              ["+198 ms", "new", "0 ns", "198 ms", "log"],
                              ["-20.0 ms", "-100.0%", "20.0 ms", "0 ns", "gone"],
                              ["+20.0 ms", "noise", "580 ms", "600 ms", "copy"],
                              ["+2.00 ms", "noise", "0 ns", "2.00 ms", "rare"]]
    assert ["+1.00 s", "+100.0%", "1.00 s", "2.00 s", "main"] in rows(
        profile("--format", "tree").stdout)


@pytest.mark.parametrize("rule, status, message", [
    ("total > +10%", GATE, "FAILED: 'total > +10%' for cpu-clock: +100.0% (1.00 s to 2.00 s"),
    (" TOTAL>99.5 %\r\n", GATE, "FAILED: 'TOTAL > +99.5%'"),
    ("total > +100%", 0, "passed"),
    ("main > +10%", GATE, "+100.0%"),
    ("mix<int> > +150%", GATE, "+200.0%"),
    ("m* > +150%", 0, "+100.0%"),
    ("load > +10%", 0, "+3.4%, within noise"),
    ("load > +1%", 0, "too noisy to tell"),
    ("log > +1000%", GATE, "new (0 ns to 198 ms"),
    ("gone > +0%", 0, "-100.0%"),
    ("lod > +10%", 1, "did you mean 'load'?"),
    *((bad, 2, "is not a rule such as") for bad in (
        "total", "> +10%", "total > 10", "total > -5%", "total > nan%", "total > 1.2.3%",
        "total < +10%", "total > +10% more"))])
def test_a_profiles_rules(profile, rule, status, message):
    assert message in profile("--fail-if", rule, status=status).stderr


def test_the_report_is_kept_when_any_rule_fires(profile, tracewire):
    result = profile("--fail-if", "total > +5%", "--fail-if", "load > +50%", "-o", "report.txt",
                     status=GATE)
    assert re.findall(r"FAILED|passed", result.stderr) == ["FAILED", "passed"]
    assert (tracewire.folder / "report.txt").read_text() == profile().stdout


def test_a_gate_with_nothing_to_judge_does_not_pass(profile, tracewire):
    assert "cannot be judged" in profile("--fail-if", "total > +5%", "--pid", 77, status=1).stderr
    for command, needed in ("profile", "--diff"), ("spans", "--diff"), ("stat", "--baseline"):
        assert f"needs {needed}" in tracewire(command, "--fail-if", "total > 5%", status=2).stderr


def test_counts_of_every_occurrence_have_no_noise(tracewire):
    for name, count in ("old.twr", 10), ("trace.twr", 12):
        save(tracewire.folder / name, sampled({"touch": count}, period=1, counter="page-faults"))
    result = tracewire("profile", "--diff", "old.twr", "--fail-if", "touch > +10%", status=GATE)
    assert result.stdout.startswith("page-faults: +20.0% (10 to 12)\n")


def test_chance_alone_is_called_noise_nineteen_times_in_twenty(tracewire):
    chance, names = random.Random(1), [f"f{number}" for number in range(400)]
    for file in "old.twr", "trace.twr":
        drawn = chance.choices(names, k=12000)
        save(tracewire.folder / file, sampled({name: drawn.count(name) for name in names}))
    relative = [row[1] for row in rows(tracewire("profile", "--diff", "old.twr").stdout)[5:]]
    assert len(relative) == 400 and 0.92 < relative.count("noise") / 400 < 0.98


def marked(lengths):
    board, time = Machine(names={1: "app"}, events={
        "ftrace:print": ("buf:16s", '"%s", REC->buf')}), 0
    board.current[0] = 1
    for name, each in lengths.items():
        for length in each:
            board.event(time, 0, "ftrace:print", f"B|1|{name}".encode())
            board.event(time + length, 0, "ftrace:print", b"E")
            time += length + 1
    return board


@pytest.fixture
def spans(tracewire):
    usual = [MS + step * US for step in range(-100, 100)]
    save(tracewire.folder / "old.twr", marked({"tail": usual, "a b": [MS, 3 * MS], "gone": [US],
                                               "frame": usual}))
    save(tracewire.folder / "trace.twr", marked({
        "frame": [length * 5 // 4 for length in usual], "a b": [2 * MS, 4 * MS],
        "tail": usual[:-10] + [2 * MS] * 10, "added": [2 * US]}))
    return lambda *options, **more: tracewire("spans", "--diff", "old.twr", *options, **more)


def test_spans_are_compared_row_by_row(spans):
    changes = {row["name"]: row for row in map(json.loads,
                                               spans("--format", "jsonl").stdout.splitlines())}
    assert list(changes) == ["frame", "tail", "a b", "added", "gone"]
    # t is 12.706 for one degree of freedom, and each mean has a standard error of 1 ms.
    assert changes["a b"]["mean"] == {"old": 2 * MS, "new": 3 * MS,
                                      "noise": pytest.approx(12.706 * 2**0.5 * MS)}
    assert changes["gone"]["count"] == {"old": 1, "new": 0, "noise": 0}
    assert "mean" not in changes["gone"]
    assert rows(spans().stdout)[1][:6] == ["200", "+0.0%", "250 ms", "+25.0%", "1.25 ms", "+25.0%"]
    assert "comm=app" in spans("--by", "comm").stdout


@pytest.mark.parametrize("rule, status, message", [
    ("frame > +10%", GATE, "FAILED: 'frame > +10%' for marker: +25.0% (1.00 ms to 1.25 ms"),
    ("FRAME  P50 > +10%", GATE, "FAILED"),
    ("frame count > +0%", 0, "+0.0% (200 to 200)"),
    ("tail > +10%", 0, "passed"),
    ("tail p99 > +10%", GATE, "FAILED"),
    ("a b > +10%", 0, "too noisy to tell"),
    ("total > +10%", GATE, "+15.1%"),
    ("*a* max > +40%", 0, "+33.3%"),
    ("gone > +10%", 1, "no span that has a length in both recordings"),
    ("fame > +10%", 1, "did you mean 'frame'?")])
def test_the_rules_of_spans(spans, rule, status, message):
    assert message in spans("--fail-if", rule, status=status).stderr


def total(value, **more):
    return json.dumps({"type": "total", "target": "elsewhere", "event": "cpu-clock", "value": value,
                       **more})


@pytest.fixture
def stat(tracewire):
    def run(baseline, *options, command="true", **more):
        (tracewire.folder / "old.jsonl").write_text(baseline)
        return tracewire("stat", "-e", "cpu-clock", "--baseline", "old.jsonl", *options, "--",
                         command, **more)
    return run


def test_stat_compares_with_its_own_jsonl(stat, tracewire):
    before = tracewire("stat", "-e", "cpu-clock", "-r", 2, "--format", "jsonl", "--", "true").stdout
    after = stat("\ufeff" + before.replace("\n", " \r\n\r\n"), "--format", "jsonl").stdout
    for old, new in zip(*(map(json.loads, text.splitlines()) for text in (before, after)),
                        strict=True):
        assert (new["change"]["old"], new["change"]["new"]) == (old["value"], new["value"])
    assert re.search(r"elapsed +change [-+]", stat(after).stdout)


def test_stat_fires_only_beyond_the_spread_of_the_runs(stat):
    rule = ("--fail-if", "cpu-clock > +10%")
    assert "FAILED" in stat(total(1, runs=5, stddev=0.1), *rule, status=GATE).stderr
    assert "passed" in stat(total(10**15), *rule).stderr
    result = stat(total(1, runs=10, stddev=1e15), *rule, "--format", "jsonl")
    assert "too noisy to tell" in result.stderr
    assert json.loads(result.stdout.splitlines()[0])["change"]["noise"] == pytest.approx(
        2.262 * 1e15 / 10**0.5, rel=0.001)
    assert "FAILED" not in stat(total(1), *rule, command="false", status=1).stderr


@pytest.mark.parametrize("baseline, options, status, message", [
    ("", [], 1, "old.jsonl has no totals"),
    (total(1) + "\nCounts on local:", [], 1, "line 2 of the baseline old.jsonl is not stat's JSON"),
    (total("many"), [], 1, "line 1"),
    (total(-1), [], 1, "line 1"),
    (total(1), ["--fail-if", "cpu-clok > +5%"], 1, "did you mean 'cpu-clock'?"),
    (total(1, event="cycles"), ["--fail-if", "cycles > +5%"], 1, "cannot be judged"),
    (total(1), ["--baseline", "/dev/zero"], 1, "larger than 64 MiB"),
    (total(1), ["-I", 10], 2, "excludes -I"),
    (total(1), ["-o", "old.jsonl"], 2, "old.jsonl")])
def test_a_baseline_that_cannot_serve_is_refused(stat, baseline, options, status, message):
    assert message in stat(baseline, *options, status=status).stderr
