"""`spans`, on made-up machines whose answers are known, and on recordings of real kernels."""

import random
import re
from collections import Counter, defaultdict

import pytest

from real_recordings import kernel_text, rows_of
from scenario import MS, START, US, Machine, save

REQUEST = ("dev:i sector:q nr_sector:i rwbs:16s", '"%d", REC->dev')
PROBE, RETURN = "__probe_ip:q", "__probe_func:q __probe_ret_ip:q"
EVENTS = {
    "ftrace:print": ("buf:16s", '"%s", REC->buf'),
    "raw_syscalls:sys_enter": ("id:q", '"NR %ld", REC->id'),
    "raw_syscalls:sys_exit": ("id:q ret:q", '"NR %ld = %ld", REC->id, REC->ret'),
    "syscalls:sys_enter_read": ("fd:q", '"%ld", REC->fd'),
    "syscalls:sys_exit_read": ("ret:q", '"%ld", REC->ret'),
    **{f"block:block_rq_{step}": REQUEST
       for step in ("insert", "merge", "issue", "requeue", "complete")},
    "block:block_bio_frontmerge": REQUEST,
    "kprobe:walk": (PROBE, '"in"'),
    "kprobe:walk__return": (RETURN, '"out"'),
    "kprobe:alone": (PROBE, '"in"'),
    "app:send": ("id:i peer:16s", '"%d", REC->id'),
    "app:reply": ("request:i peer:16s", '"%d", REC->request'),
}
READ, WRITE, RT_SIGRETURN, EXECVE = 0, 1, 15, 59
DISK = 8 << 20 | 16


class Board(Machine):
    def __init__(self, **options):
        super().__init__(names={10: "reader", 20: "writer"}, events=EVENTS, **options)

    def run(self, time, tid, event, *fields, cpu=0):
        self.current[cpu] = tid
        self.event(time, cpu, event, *fields)

    def mark(self, time, text, tid=10, cpu=0):
        self.run(time, tid, "ftrace:print", text.encode(), cpu=cpu)

    def call(self, time, length, number, result=0, tid=10, cpu=0):
        self.run(time, tid, "raw_syscalls:sys_enter", number, cpu=cpu)
        self.run(time + length, tid, "raw_syscalls:sys_exit", number, result, cpu=cpu)

    def request(self, time, step, sector, flags="R", size=8, tid=0):
        self.run(time, tid, f"block:block_rq_{step}", DISK, sector, size, flags.encode())


@pytest.fixture
def spans(tracewire):
    def run(board, *options):
        return tracewire.jsonl("spans", save(tracewire.folder / "trace.twr", board), *options)
    return run


def lengths(rows):
    return [(row["name"], row["time"] - START, row["duration"]) for row in rows]


def counts(rows):
    return {row["name"]: (row["count"], row["unpaired"]) for row in rows}


def test_markers_nest_on_a_thread_and_cookies_pair_across_threads(spans):
    board = Board()
    for time, text, tid in [(0, "E", 10), (10, "B|1|frame", 10), (20, "B|1|frame", 20),
                            (30, "B|1|decode\n", 10), (35, "S|1|net|1", 10), (36, "S|1|net|2", 10),
                            (40, "E|1", 10), (50, "F|1|net|1", 20), (55, "F|2|net|2", 20),
                            (60, "E|1|frame", 10), (70, "hello", 10), (80, "C|1|depth|-4", 10),
                            (90, "C|1|depth|3", 20)]:
        board.mark(time, text, tid)
    assert lengths(spans(board, "--list")) == [("decode", 30, 10), ("net", 35, 15),
                                               ("frame", 10, 50)]
    assert counts(spans(board)) == {"frame": (1, 1), "net": (1, 2), "decode": (1, 0),
                                    "<unknown>": (0, 1)}
    assert spans(board, "--counters") == [{"type": "counter", "target": "board", "name": "depth",
                                           "pid": 1, "count": 2, "min": -4, "max": 3, "last": 3}]


def test_figures_and_histogram_equal_those_of_the_lengths(spans):
    board, chance = Board(), random.Random(1)
    planted = sorted(int(10 ** chance.uniform(0, 7)) for _ in range(1000))
    for index, length in enumerate(chance.sample(planted, len(planted))):
        board.call(index * 20 * MS, length, READ)
    row, = spans(board, "--hist")
    assert (row["kind"], row["name"], row["count"], row["total"], row["mean"], row["max"]) == (
        "syscall", "read", 1000, sum(planted), sum(planted) // 1000, planted[-1])
    for name, rank in ("p50", 500), ("p90", 900), ("p99", 990):
        assert row[name] == pytest.approx(planted[rank - 1], rel=0.01)
    assert {bar["to"]: bar["count"] for bar in row["histogram"]} == Counter(
        2 ** length.bit_length() for length in planted)
    assert [span["duration"] for span in spans(board, "--list", "--worst", 7)] == planted[:-8:-1]
    assert spans(board, "--min", "1ms")[0]["count"] == sum(each >= MS for each in planted)


def test_calls_whose_numbers_change_still_pair_and_others_do_not(spans):
    board = Board()
    for time, entered, left in (0, RT_SIGRETURN, -1), (100, EXECVE, 11), (200, READ, WRITE):
        board.run(time, 10, "raw_syscalls:sys_enter", entered)
        board.run(time + 5, 10, "raw_syscalls:sys_exit", left, 0)
    assert counts(spans(board)) == {"rt_sigreturn": (1, 0), "execve": (1, 0), "read": (0, 1),
                                    "write": (0, 1)}


@pytest.mark.parametrize("order", [1, -1])
def test_a_call_recorded_twice_counts_once(spans, order):
    board = Board()
    entries = [("raw_syscalls:sys_enter", READ), ("syscalls:sys_enter_read", 3)]
    exits = [("raw_syscalls:sys_exit", READ, 1), ("syscalls:sys_exit_read", 1)]
    for time, event in enumerate((entries[::order] + exits[::order]) * 3):
        board.run(time, 10, *event)
    assert counts(spans(board)) == {"read": (3, 0)}


def test_a_request_has_its_queue_time_and_its_issuer(spans):
    board = Board()
    board.request(0, "insert", 64, tid=10)
    board.request(10, "issue", 64, tid=20)
    board.request(20, "issue", 64, tid=20)
    board.request(100, "complete", 64)
    board.request(120, "complete", 64)
    board.request(200, "issue", 8, "FWS")
    board.request(210, "requeue", 8, "FWS")
    board.request(230, "issue", 8, "FWS")
    board.request(240, "complete", 8, "WS")
    board.request(250, "issue", 0, "FF", size=0)
    board.request(290, "complete", -1, "FF", size=0)
    board.request(291, "complete", 8, "WS", size=0)
    listed = spans(board, "--list")
    assert lengths(listed) == [("8,16 read", 10, 90), ("8,16 read", 20, 100),
                               ("8,16 write", 230, 10), ("8,16 flush", 250, 40)]
    assert [(span["comm"], span.get("queued")) for span in listed[:2]] == [
        ("reader", 10), ("writer", None)]
    assert not any(row["unpaired"] for row in spans(board))
    assert counts(spans(board, "--comm", "reader")) == {"8,16 read": (1, 0)}


def test_requests_leave_a_queue_in_order_or_by_merging(spans):
    board = Board()
    board.request(0, "insert", 64)
    board.request(1, "merge", 64)
    board.request(2, "insert", 64)
    board.run(3, 0, "block:block_bio_frontmerge", DISK, 56, 8, b"R")
    for time, step in (100, "insert"), (200, "issue"), (300, "complete"):
        board.request(time, step, 64)
        board.request(time * 11 // 10, step, 64)
    assert [span["queued"] for span in spans(board, "--list")] == [100, 110]


def test_probes_recurse_and_each_idle_task_is_its_own(spans):
    board = Board()
    for time, tid, cpu, event in [(0, 10, 0, "walk"), (10, 10, 0, "walk"), (15, 10, 0, "alone"),
                                  (20, 10, 1, "walk__return"), (50, 10, 1, "walk__return"),
                                  (60, 0, 0, "walk"), (70, 0, 1, "walk"),
                                  (80, 0, 0, "walk__return"), (99, 0, 1, "walk__return")]:
        board.run(time, tid, f"kprobe:{event}", *[1] * (1 + ("return" in event)), cpu=cpu)
    assert lengths(spans(board, "--list")) == [("walk", 10, 10), ("walk", 0, 50), ("walk", 60, 20),
                                               ("walk", 70, 29)]
    assert counts(spans(board)) == {"walk": (4, 0)}


def test_a_loss_spoils_a_threads_span_from_any_cpu_and_an_interrupt_from_its_own(spans):
    board = Board()
    board.mark(0, "B|1|cut")
    for cpu in 0, 1:
        board.event(10, cpu, "irq:irq_handler_entry", 5, f"eth{cpu}".encode())
        board.event(30, cpu, "irq:irq_handler_exit", 5)
    board.lose(20, 1, 100)
    board.mark(40, "B|1|whole")
    board.mark(50, "E")
    board.mark(60, "E")
    assert counts(spans(board)) == {"cut": (0, 1), "whole": (1, 0), "eth0": (1, 0), "eth1": (0, 1)}
    assert lengths(spans(board, "--list")) == [("eth0", 10, 20), ("whole", 40, 10)]
    assert "max" not in spans(board, "--name", "CUT")[0]


def test_a_handler_that_calls_another_keeps_its_length(spans):
    board = Board()
    board.event(0, 0, "irq:irq_handler_entry", 5, b"gpio")
    board.event(10, 0, "irq:irq_handler_entry", 70, b"button")
    board.event(30, 0, "irq:irq_handler_exit", 70)
    board.event(35, 0, "irq:irq_handler_exit", 5)
    assert lengths(spans(board, "--list")) == [("button", 10, 20), ("gpio", 0, 35)]


def test_a_softirq_may_be_preempted_by_another_tasks(spans):
    board = Board()
    for time, tid, edge in (0, 10, "entry"), (10, 20, "entry"), (15, 20, "exit"), (40, 10, "exit"):
        board.run(time, tid, f"irq:softirq_{edge}", 3)
    assert lengths(spans(board, "--list")) == [("NET_RX", 10, 5), ("NET_RX", 0, 40)]


def exchanges():
    board = Board()
    board.run(0, 10, "app:send", 1, b"db")
    board.run(10, 10, "app:send", 2, b"cache")
    board.run(15, 20, "app:reply", 2, b"cache")
    board.run(70, 10, "app:reply", 1, b"db")
    board.call(100, 5, READ)
    return board


@pytest.mark.parametrize("key, expected", [
    (["--key", " id = request "], [(10, 5), (0, 70)]), (["--key", "peer"], [(10, 5), (0, 70)]),
    (["--key", "cpu"], [(10, 5)]), ([], [(10, 60)])])
def test_a_span_of_ones_own(spans, key, expected):
    rows = spans(exchanges(), "--from", "SEND", "--to", "app:reply", *key, "--list")
    assert [each[1:] for each in lengths(rows)] == expected
    assert {row["kind"] for row in rows} == {"custom"}
    assert set(rows[0]["fields"]) == {"id", "peer", "request"}


def busy_board():
    board = Board()
    board.call(0, 10 * US, READ, 5)
    board.call(1 * MS, 20 * US, READ, -2, tid=20, cpu=1)
    board.call(9 * MS, 3 * MS, WRITE, 5)
    board.call(45 * MS, 40 * US, READ, 5)
    return board


def test_rows_by_task_and_by_field(spans):
    rows = spans(busy_board(), "--by", " Comm, ret", "--name", "r*")
    assert [(row["comm"], row["fields"], row["total"]) for row in rows] == [
        ("reader", {"ret": 5}, 50 * US), ("writer", {"ret": -2}, 20 * US)]


@pytest.mark.parametrize("options, starts", [
    (["--pid", 20], [1]), (["-C", 0], [0, 9, 45]), (["--time", "+0.0005,+0.010"], [1, 9]),
    (["-e", "sys_exit", "--filter", "ret < 0"], [1]), (["--filter", "id == 1"], [9]),
    (["-e", "sys_exit", "--time", "+0.010,+1"], [45])])
def test_selectors_choose_whole_spans(spans, options, starts):
    assert [each[1] for each in lengths(spans(busy_board(), "--list", *options))] == [
        start * MS for start in starts]
    assert not any(row["unpaired"] for row in spans(busy_board(), *options))


def test_a_span_counts_in_the_interval_in_which_it_ends(spans):
    assert [(row["time"] - START, row["interval"], row["name"], row["count"])
            for row in spans(busy_board(), "-I", 10)] == [
        (0, 10 * MS, "read", 2), (10 * MS, 10 * MS, "write", 1), (40 * MS, 10 * MS, "read", 1)]


def test_text_has_the_summary_the_histogram_and_the_slowest(tracewire):
    board = busy_board()
    board.mark(50 * MS, "B|1|\x1b[2J")
    board.mark(51 * MS, "E")
    text = tracewire("spans", save(tracewire.folder / "t.twr", board), "--hist").stdout
    assert re.search(r"^ +3 +70.0 us +23.3 us .* 40.0 us +0  syscall +read$", text, re.M)
    assert re.search(r"^ +16.4 us to +32.8 us +1  #{40}$", text, re.M)
    assert re.search(r"name\n +1.009000 +3.00 ms  reader-10 +syscall +write", text)
    assert "\x1b" not in text and r"\x1b[2J" in text


@pytest.mark.parametrize("options, status, message", [
    (["--kind", "block"], 1, "record with -e block"),
    (["--counters"], 1, "record with -e marker"),
    (["--kind", "disk"], 2, "is not one of syscall, block"),
    (["--from", "send"], 2, "both --from and --to"),
    (["--from", "sent", "--to", "reply"], 2, "no event 'sent'; did you mean 'send'?"),
    (["--from", "send", "--to", "reply", "--key", "id"], 2, "reply has no number or string 'id'"),
    (["--by", "pear"], 2, "did you mean 'peer'?"),
    (["--by", "a,b,c,d,e,f,g,h,i"], 2, "more than 8 keys"),
    (["--list", "--hist"], 2, "--list replaces")])
def test_refusals_say_what_to_do(tracewire, options, status, message):
    path = save(tracewire.folder / "t.twr", exchanges())
    assert message in tracewire("spans", path, *options, status=status).stderr


def kernel_softirqs(arch):
    """By name, the lengths in microseconds that the kernel's own text gives; and its first time."""
    found, by_cpu = defaultdict(list), rows_of(kernel_text(f"{arch}-events")).values()
    for rows in by_cpu:
        began = None
        for _, _, time, text in rows:
            if text.startswith("softirq_entry"):
                began = float(time)
            elif text.startswith("softirq_exit") and began:
                found[text.split("action=")[1].rstrip("]")].append((float(time) - began) * 1e6)
    return found, min(float(rows[0][2]) for rows in by_cpu)


@pytest.mark.parametrize("name", ["x86_64-events.twr", "arm-events.twr", "s390x-events.twr",
                                  "s390x-events.dat", "arm-events.dat", "arm-events.data"])
def test_softirqs_equal_the_kernels_text(tracewire, real, name):
    expected, start = kernel_softirqs(name.split("-")[0])
    rows = tracewire.jsonl("spans", real(name), "--kind", "softirq", "--time",
                           f"{start - 1e-6:.6f},")
    assert expected and {row["name"]: row["count"] for row in rows} == {
        name: len(each) for name, each in expected.items()}
    for row in rows:
        assert row["total"] / US == pytest.approx(sum(expected[row["name"]]), abs=row["count"])


@pytest.mark.parametrize("arch", ["x86_64", "arm", "s390x"])
def test_a_graphs_calls_have_the_lengths_that_graph_gives(tracewire, real, arch):
    path = real(f"{arch}-graph.twr")
    expected = Counter()
    for row in tracewire.jsonl("graph", path, "--summary"):
        expected.update({(row["function"], "count"): row["calls"],
                         (row["function"], "total"): row["total"]})
    assert {(row["name"], figure): row[figure] for figure in ("count", "total")
            for row in tracewire.jsonl("spans", path, "--kind", "function")} == expected
    slowest, = tracewire.jsonl("spans", path, "--list", "--worst", 1, "--name", "seq_read_iter")
    functions = [frame["function"] for frame in slowest["stack"]]
    assert (functions[0], functions[-1]) == ("seq_read_iter", "vfs_read")
