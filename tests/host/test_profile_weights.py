"""What a sample or a traced call weighs, and in which function."""

import struct

import pytest

from profiles import folded, table
from scenario import CONTEXT_USER, MS, SAMPLE_TYPE, START, US, Machine, message, packed_words, save

KERNEL = 0x7FFF00000000
SAMPLE_RAW = 0x400
USER_CODE, EXACT_IP = 2, 1 << 14


def add_sample(board, event_id, time, address, chain, period, raw=b"", misc=USER_CODE):
    words = [event_id, address, 1 << 32 | 1, START + time, 0, period, len(chain) + 1, CONTEXT_USER,
             *chain, *struct.unpack(f"<{len(raw) // 8}Q", raw)]
    size = len(words) + 1
    board.samples[0].append(packed_words(size, 0, 0, 0, 0, 0, 9 | misc << 32 | 8 * size << 48,
                                         *words))


def with_functions(*names, **options):
    board = Machine(names={1: "app"}, **options)
    board.sample(0, 0, 1, names)
    board.samples[0].clear()
    return board, {name: address + 8 for name, address in board.functions.items()}


def test_a_precise_sample_belongs_to_its_own_address(tracewire, tmp_path):
    """Its call chain starts where the interrupt arrived, a little later."""
    board, at = with_functions("main", "culprit", "bystander")
    add_sample(board, 1, MS, at["culprit"], [at["bystander"], at["main"]], MS,
               misc=USER_CODE | EXACT_IP)
    save(tmp_path / "trace.twr", board)
    assert table(tracewire("profile").stdout)[0] == ("culprit", 100, 100)


def test_a_tracepoint_weighs_its_period(tracewire, tmp_path):
    name = "sched:sched_stat_sleep"
    board, at = with_functions("long_nap", "short_nap",
                               events={name: ("delay:q", '"%llu", REC->delay')})
    number = board.formats[name][0]
    board.messages += [
        message(perf_event={"index": 2, "leader": 2, "attr": {
            "type": 2, "config": number, "sample_period": 1,
            "sample_type": SAMPLE_TYPE | SAMPLE_RAW}}),
        message(struct.pack("<Q", 9), perf_ids={"index": 2})]
    for time, (function, delay) in enumerate([("long_nap", 991 * MS)] + [("short_nap", MS)] * 9):
        add_sample(board, 9, time, at[function], [at[function]], delay,
                   struct.pack("<IHxxiq4x", 20, number, 1, delay))
    save(tmp_path / "trace.twr", board)
    assert folded(tracewire("profile", "--format", "folded").stdout) == {
        "app;long_nap": 991 * MS, "app;short_nap": 9 * MS}


def graph(*calls):
    """Each call is a function, a depth, and the microseconds of its entry and its exit."""
    board = Machine(names={7: "cat"}, events={
        "ftrace:funcgraph_entry": ("func:q depth:i", '"%ps", REC->func'),
        "ftrace:funcgraph_exit": ("func:q depth:i calltime:q rettime:q", '"%ps", REC->func')})
    board.current[0], records, symbols = 7, [], ""
    for address, (name, depth, entry, end) in zip(range(KERNEL, 2 * KERNEL, 0x100), calls):
        symbols += f"{address:x} T {name}\n"
        records += [(entry * US, 0, "ftrace:funcgraph_entry", address, depth),
                    (end * US, 0, "ftrace:funcgraph_exit", address, depth, entry * US, end * US)]
    for record in sorted(records):
        board.event(*record)
    board.messages.append(message(symbols.encode(), kernel_file={"kind": "KALLSYMS"}))
    return board


@pytest.mark.parametrize("start, end, own", [
    (35, 65, {"outer": 15, "second": 10, "third": 5}),
    (25, 200, {"outer": 30, "first": 5, "second": 10, "third": 10}),
    (0, 25, {"outer": 10, "first": 5}),
    (42, 47, {"second": 5})])
def test_a_range_of_a_graph_holds_only_its_own_time(tracewire, tmp_path, start, end, own):
    save(tmp_path / "trace.twr", graph(("outer", 0, 10, 80), ("first", 1, 20, 30),
                                       ("second", 1, 40, 50), ("third", 1, 60, 70)))
    option = ("--time", f"{(START + start * US) / 1e9:.9f},{(START + end * US) / 1e9:.9f}")
    assert folded(tracewire("profile", "--format", "folded", *option).stdout) == {
        "cat;outer" + f";{name}" * (name != "outer"): time * US for name, time in own.items()}
    rows = {row["function"]: row for row in tracewire.jsonl("graph", "--summary", *option)}
    assert {name: row["self"] / US for name, row in rows.items() if row["self"]} == own
    assert rows["outer"]["total"] == sum(own.values()) * US


def test_ranges_of_a_real_graph_add_up(tracewire, real):
    file = real("s390x-graph.twr")
    times = sorted(row["time"] for row in tracewire.jsonl("report", file) if "time" in row)
    cuts = ["", *(f"{time // 10**9}.{time % 10**9:09}" for time in times[97::len(times) // 5]), ""]

    def total(*options):
        text = tracewire("profile", "--format", "folded", file, *options).stdout
        return sum(folded(text).values())

    parts = [total("--time", f"{start},{end}") for start, end in zip(cuts, cuts[1:])]
    assert sum(parts) == pytest.approx(total(), rel=0.001)
