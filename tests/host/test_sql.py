"""`sql` against `report` and `sched`, and against Python's SQLite on the exported tables."""

import csv
import io
import json
import random
import re
import resource
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from harness import ROOT
from real_recordings import overruns, sysroot_of
from scenario import MS, SLEEPING, START, US, Machine, save

PLACE = ("time", "target", "cpu", "pid", "tid", "comm", "event")


def exported(tracewire, *arguments):
    tracewire("export", *arguments, "--to", "sqlite", "-o", "trace.db")
    return closing(sqlite3.connect(tracewire.folder / "trace.db"))


def answer(tracewire, query, *arguments):
    return [tuple(row.values()) for row in tracewire.jsonl("sql", query, *arguments)]


def exact(value):
    """A field as the tables have it."""
    if isinstance(value, list):
        return [exact(item) for item in value]
    return hex(value) if isinstance(value, int) and value >= 2**63 else value


def named_tasks(folder, *names):
    """A recording in which each of these tasks runs once."""
    board = Machine(names=dict(enumerate(names, 10)))
    board.comm = lambda tid: board.names[tid].encode(errors="surrogateescape")
    for at, tid in enumerate([*range(10, 10 + len(names)), 0]):
        board.switch(at * MS, 0, tid)
    save(folder / "trace.twr", board)


@pytest.mark.parametrize("name", ["x86_64-events.twr", "arm-events.dat", "s390x-events.twr"])
def test_events_are_the_report_s(tracewire, real, name):
    columns = (*PLACE, "text", "instance")
    rows = answer(tracewire, f"SELECT {', '.join(columns)}, fields FROM events", real(name))
    assert [(*row[:-1], json.loads(row[-1])) for row in rows] == [
        (*map(event.get, columns), {key: exact(value) for key, value in event["fields"].items()})
        for event in tracewire.jsonl("report", real(name)) if event["type"] == "event"]
    assert len(rows) > 100


def test_kernel_addresses_are_not_rounded(tracewire, real):
    file = real("x86_64-events.twr")
    timers = Counter(hex(event["fields"]["timer"])
                     for event in tracewire.jsonl("report", file, "-e", "timer_start"))
    assert len(timers) > 1 and timers == dict(answer(
        tracewire, "SELECT fields->>'timer', count(*) FROM events "
                   "WHERE event = 'timer:timer_start' GROUP BY 1", file))


@pytest.mark.parametrize("arch", ["arm", "s390x"])
def test_samples_and_frames_are_the_report_s(tracewire, real, arch):
    files = real(f"{arch}-stacks.twr"), "--sysroot", sysroot_of(arch)
    own, of_frame = (*PLACE, "period", "stack_end"), ("function", "module", "file", "line")
    rows = answer(tracewire, f"SELECT {', '.join(own)}, depth, f.address, inlined, kernel, "
                             f"f.{', f.'.join(of_frame)} FROM samples JOIN frames f USING (stack)",
                  *files)
    assert rows and Counter(rows) == Counter(
        (*map(sample.get, own), depth, frame["address"], "inlined" in frame, "kernel" in frame,
         *map(frame.get, of_frame))
        for sample in tracewire.jsonl("report", *files)
        for depth, frame in enumerate(sample.get("stack", [])))


def test_a_stack_keeps_its_number_from_query_to_query(tracewire, real):
    files = real("arm64-stacks.twr"), "--sysroot", sysroot_of("arm64")
    (time, stack, function), = answer(
        tracewire, "SELECT max(time), stack, function FROM samples", *files)
    innermost = f"SELECT function FROM frames WHERE stack = {stack} AND depth = 0"
    assert answer(tracewire, innermost, *files) == [(function,)]
    assert answer(tracewire, innermost, *files, "--time", f"{time / 1e9:.9f},") == [(function,)]


def test_counters_and_losses_are_the_recording_s(tracewire, real):
    file = real("s390x-group.twr")
    totals = answer(tracewire, "SELECT time, event, total FROM counters", file)
    assert totals and totals == [(record["time"], *counter)
                                 for record in tracewire.jsonl("report", file)
                                 for counter in record.get("counters", {}).items()]
    assert answer(tracewire, "SELECT cpu, sum(count) FROM losses GROUP BY cpu",
                  real("s390x-lost.twr")) == list(enumerate(overruns()))
    tracewire("sql", "SELECT count(*) FROM events", real("s390x-lost.twr"), "--strict", status=3)


@pytest.mark.parametrize("selectors", [[], ["--cpu", "1", "--time", "+1ms,+40ms"]])
def test_runs_and_waits_add_up_to_sched_s_times(tracewire, real, selectors):
    file = real("s390x-events.twr")
    times = Counter()
    for task in tracewire.jsonl("sched", file, *selectors):
        if task["type"] == "task":
            task["sleep"] -= task["blocked"]
            times.update({(task["tid"], state): task[state]
                          for state in ("run", "runnable", "sleep", "blocked")})
    rows = answer(tracewire, "SELECT tid, 'run', sum(duration) FROM runs GROUP BY 1 UNION ALL "
                             "SELECT tid, state, sum(duration) FROM waits GROUP BY 1, 2",
                  file, *selectors)
    assert +times and +times == {(tid, state): time for tid, state, time in rows if time}


def test_a_wait_names_its_waker(tracewire, tmp_path):
    board = Machine(names={10: "sleeper", 20: "waker"})
    board.switch(0, 0, 10)
    board.switch(MS, 0, 20, SLEEPING)
    board.wake(5 * MS, 0, 10)
    board.switch(7 * MS, 0, 10)
    save(tmp_path / "trace.twr", board)
    assert answer(tracewire, "SELECT time, duration, state, waker, waker_tid FROM waits "
                             "WHERE tid = 10") == [
        (START + MS, 4 * MS, "sleep", "waker", 20),
        (START + 5 * MS, 2 * MS, "runnable", "waker", 20)]


def test_spans_have_both_ends_fields_and_none_crosses_a_loss(tracewire, tmp_path):
    board = Machine(events={"irq:irq_handler_exit": ("irq:i ret:i", '"irq=%d", REC->irq')})
    for begin, end in ((None, 1), (2, 5), (6, 9), (10, None)):
        if begin:
            board.event(begin * MS, 0, "irq:irq_handler_entry", 7, b"eth0")
        if end:
            board.event(end * MS, 0, "irq:irq_handler_exit", 7, end)
    board.lose(7 * MS, 0, 3)
    save(tmp_path / "trace.twr", board)
    assert answer(tracewire, "SELECT time, duration, kind, name, fields FROM spans") == [
        (START + 2 * MS, 3 * MS, "irq", "eth0", '{"irq":7,"name":"eth0","ret":5}')]
    assert answer(tracewire, "SELECT time, cause FROM unpaired ORDER BY 1") == [
        (START + MS, "no-begin"), (START + 6 * MS, "loss"), (START + 10 * MS, "no-end")]


@pytest.mark.parametrize("name", ["x86_64-events.twr", "s390x-graph.twr"])
def test_spans_are_those_of_the_spans_command(tracewire, real, name):
    summaries = [(row["kind"], row["name"], row["count"], row["total"], row["unpaired"])
                 for row in tracewire.jsonl("spans", real(name)) if row["type"] == "summary"]
    assert summaries and sorted(summaries) == answer(
        tracewire, "SELECT kind, name, count(duration), ifnull(sum(duration), 0), "
                   "sum(duration IS NULL) FROM (SELECT kind, name, duration FROM spans UNION ALL "
                   "SELECT kind, name, NULL FROM unpaired) GROUP BY 1, 2 ORDER BY 1, 2", real(name))


SHAPES = [
    "SELECT count(*) FROM events a, events b WHERE a.event = 'sched:sched_waking' AND "
    "b.event = 'sched:sched_switch' AND b.cpu = a.cpu AND b.time BETWEEN a.time AND a.time + 1e6",
    "SELECT a.event, count(b.time) FROM events a LEFT JOIN events b ON b.time = a.time "
    "AND a.event = 'sched:sched_switch' AND b.event = 'sched:sched_switch' GROUP BY 1",
    "SELECT count(*), count(a.time), count(b.time) FROM events a FULL JOIN events b "
    "ON a.time = b.time AND a.event = 'sched:sched_switch' AND b.event = 'sched:sched_switch'",
    "SELECT count(*), count(r.time) FROM runs r RIGHT JOIN events e "
    "ON r.time = e.time AND e.event = 'sched:sched_switch'",
    "SELECT count(*) FROM events a JOIN events b USING (time, cpu) "
    "WHERE a.event = 'SCHED:sched_switch' COLLATE NOCASE AND b.event = 'sched:sched_switch'",
    "SELECT count(*) FROM runs, events WHERE event = 'sched:sched_waking' "
    "OR event = 'sched:sched_switch' AND runs.cpu = 0",
    "SELECT n, count(*) FROM (SELECT 0 n UNION SELECT 1) CROSS JOIN events WHERE cpu = n "
    "GROUP BY 1",
    "SELECT n, (SELECT count(*) FROM events WHERE cpu = n) FROM (SELECT 0 n UNION SELECT 1)",
    "WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT n + 1 FROM events, r WHERE cpu = n) "
    "SELECT n FROM r",
    "WITH s AS (SELECT tid, count(*) n FROM events GROUP BY 1) SELECT count(*) FROM s a, s b "
    "WHERE a.n < b.n",
    "SELECT key, count(*) FROM events, json_each(fields) GROUP BY 1",
    "SELECT time - lag(time) OVER (PARTITION BY cpu ORDER BY time) FROM events ORDER BY 1",
    "SELECT count(*) FROM runs NATURAL JOIN events",
    "SELECT comm FROM events GROUP BY 1 ORDER BY comm COLLATE NOCASE DESC, comm",
    "SELECT DISTINCT pid FROM events ORDER BY pid NULLS LAST",
    "SELECT 1 + 1 -- no table\r\n;\r\n",
]


def test_any_shape_of_query_gets_the_answer_of_plain_tables(tracewire, real):
    file = real("arm-events.twr")
    with exported(tracewire, file) as database:
        for query in SHAPES:
            expected = database.execute(query).fetchall()
            assert any(expected[-1]) and answer(tracewire, query, file) == expected, query


def test_sorting_by_counting_equals_sqlite_s_own(tracewire, real):
    files, chance = (real("s390x-events.twr"), real("x86_64-events.dat")), random.Random(17)
    with exported(tracewire, *files) as database:
        for _ in range(12):
            columns = chance.sample(["target", "cpu", "pid", "tid", "comm", "event", "instance"],
                                    chance.randint(1, 3))
            listed = ", ".join(columns)
            order = ", ".join(name + chance.choice(["", " DESC"]) for name in columns)
            query = chance.choice([
                f"SELECT {listed}, count(*), sum(tid) FROM events GROUP BY {listed}",
                f"SELECT {listed}, count(*) FROM events WHERE cpu = 1 GROUP BY {listed}",
                f"SELECT DISTINCT {listed} FROM events",
                f"SELECT {listed} FROM events"]) + f" ORDER BY {order}"
            assert answer(tracewire, query, *files) == database.execute(query).fetchall(), query


def test_a_join_reads_a_pipe(tracewire, real):
    query, file = "SELECT count(*) FROM runs JOIN events USING (time, cpu)", real("arm-events.twr")
    with open(file) as recording:
        assert tracewire("sql", query, "-", stdin=recording).stdout == tracewire(
            "sql", query, file).stdout


def test_the_table_lines_up_and_streams_past_its_first_rows(tracewire, tmp_path):
    named_tasks(tmp_path, "größe", "a\x1b[2J")
    assert tracewire("sql", "SELECT comm, tid, NULL x, 1.0 / tid share FROM runs").stdout == (
        "comm      tid  x                share\n"
        "größe      10  -                  0.1\n"
        "a\\x1b[2J   11  -  0.09090909090909091\n")
    for count in (0, 999, 1000, 1001):
        assert tracewire("sql", "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) "
                                f"SELECT n FROM r LIMIT {count}").stdout.split() == [
            "n", *map(str, range(1, count + 1))]


def test_jsonl_keeps_every_column_and_value(tracewire, tmp_path):
    named_tasks(tmp_path, 'a"\n\udcff')
    assert tracewire.jsonl("sql", "SELECT tid, tid, comm, NULL a, 0.1 + 0.2 b, 2.0 c, 1e999 d, "
                                  "x'00ff' e, -9223372036854775808 f FROM runs") == [
        {"tid": 10, "tid:1": 10, "comm": 'a"\n\ufffd', "a": None, "b": 0.1 + 0.2, "c": 2.0,
         "d": None, "e": "00ff", "f": -2**63}]
    with exported(tracewire) as database:
        assert database.execute("SELECT comm FROM runs").fetchall() == [('a"\n\ufffd',)]


def test_text_in_csv_is_never_a_formula(tracewire, tmp_path):
    cells = {"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@a": "'@a", " =1": "' =1",
             "\t=1": "\\t=1", "\r=1": "\\x0d=1", "a\n=1": "a\\n=1", '",=1': '",=1', "a;=1": "a;'=1",
             "＝1": "'＝1", "a-b=c": "a-b=c", 'say "hi"': 'say "hi"'}
    named_tasks(tmp_path, *cells)
    text = tracewire("sql", 'SELECT comm "=x", -tid, NULL n FROM runs', "--format", "CSV").stdout
    assert list(csv.reader(io.StringIO(text))) == [["'=x", "'-tid", "n"], *(
        [cell, str(-tid), ""] for tid, cell in enumerate(cells.values(), 10))]


@pytest.mark.parametrize("query, status, message", [
    ("SELEC 1", 2, 'near "SELEC": syntax error'),
    ("SELECT nothing_here FROM events", 2, "no such column: nothing_here; `tracewire sql --help`"),
    (" ;", 2, "the query is empty"),
    ("trace.twr", 2, "the query comes first"),
    ("SELECT * FROM runs WHERE comm = $name", 2, "parameter $name"),
    ("SELECT 1; SELECT 2", 2, "one query that only reads"),
    ("DELETE FROM events", 2, "one query that only reads"),
    ("ATTACH 'other.db' AS other", 2, "one query that only reads"),
    ("VACUUM INTO 'other.db'", 2, "one query that only reads"),
    ("SELECT comm->>'x' FROM runs", 1, "the query failed: malformed JSON"),
    ("SELECT * FROM events WHERE event = 'sched_switch'", 0, "did you mean 'sched:sched_switch'"),
    ("SELECT count(*) FROM samples", 0, "trace.twr has no samples; record with -e cpu-clock"),
])
def test_a_mistake_is_explained(tracewire, tmp_path, query, status, message):
    named_tasks(tmp_path, "task")
    assert message in tracewire("sql", query, status=status).stderr
    assert not (tmp_path / "other.db").exists()


def test_a_file_that_is_cut_off_gives_what_it_holds_and_a_loss(tracewire, tmp_path, real):
    whole = real("x86_64-events.twr").read_bytes()
    (tmp_path / "trace.twr").write_bytes(whole[:len(whole) * 3 // 4])
    assert answer(tracewire, "SELECT count(*) + 1, (SELECT cause FROM losses) FROM events") == [
        (len(tracewire.jsonl("report")), "link-lost")]


def test_an_export_replaces_the_old_one_only_if_it_succeeds(tracewire, tmp_path):
    named_tasks(tmp_path, "task")
    (tmp_path / "trace.db").write_text("old " * 100000)
    tracewire.env["TMPDIR"] = str(tmp_path / "absent")
    assert "TMPDIR" in tracewire("export", "--to", "sqlite", "-o", "trace.db", status=1).stderr
    assert (tmp_path / "trace.db").read_text() == "old " * 100000
    (tmp_path / "absent").mkdir()
    with exported(tracewire) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not list((tmp_path / "absent").iterdir())


def test_the_manual_has_every_table_and_column(tracewire, tmp_path):
    named_tasks(tmp_path, "task")
    manual = (ROOT / "docs/commands/sql.md").read_text()
    listed = {name: re.findall(r"`(\w+)`", columns) for name, columns in re.findall(
        r"(?m)^\| `(\w+)` \|[^|]*\| (`.*`) \|$", manual)}
    with exported(tracewire) as database:
        names = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")
        tables = {name: [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
                  for name, in names}
    assert listed == tables


@pytest.mark.full
@pytest.mark.unsanitized
@pytest.mark.parametrize("query", ["SELECT * FROM events", "SELECT * FROM events ORDER BY fields",
                                   "SELECT * FROM events JOIN runs USING (time)"])
def test_memory_does_not_follow_the_recording(tracewire, tmp_path, query):
    limit, board = 80 * 2**20, Machine()
    for at in range(800000):
        board.switch(at * US, 0, 10 + at % 50)
    save(tmp_path / "trace.twr", board)
    tracewire.env["TRACEWIRE_THREADS"] = "1"
    tracewire("sql", query, "--format", "csv", "-o", "rows",
              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    assert (tmp_path / "rows").stat().st_size > limit
