"""`noise` on made-up recordings, whose right answers are known."""

from scenario import MS, START, US, Machine, save

TRACERS = {
    "ftrace:timerlat": "seqnum:i context:i timer_latency:q",
    "ftrace:osnoise": "noise:q runtime:q max_sample:q hw_count:i nmi_count:i irq_count:i "
                      "softirq_count:i thread_count:i",
    "ftrace:hwlat": "duration:q outer_duration:q nmi_count:i count:i",
}


def machine(name="board"):
    return Machine(name, events={event: (fields, '""') for event, fields in TRACERS.items()})


def test_each_tracer_gets_its_table(tracewire, tmp_path):
    board = machine()
    for at, (context, latency) in enumerate([(0, 2), (1, 10), (0, 6), (1, 30), (0, 4), (7, 1)]):
        board.event(at * MS, 1, "ftrace:timerlat", at, context, latency * US)
    board.event(10 * MS, 0, "ftrace:osnoise", 30, 1000, 20, 1, 2, 3, 4, 5)
    board.event(11 * MS, 0, "ftrace:osnoise", 10, 1000, 5, 1, 0, 1, 0, 1)
    board.event(12 * MS, 0, "ftrace:hwlat", 12, 40, 1, 3)
    save(tmp_path / "trace.twr", board)
    assert [line.split() for line in tracewire("noise").stdout.splitlines()
            if line.split()[:1] != ["CPU"]] == [line.split() for line in """\
        Timer latency, to the interrupt
        1  3  2.00 us  4.00 us  6.00 us  6.00 us  1.002000

        Timer latency, to the thread
        1  2  10.0 us  20.0 us  30.0 us  30.0 us  1.003000

        Operating system noise
        0  2  2.00 ms  40.0 us  98.00000%  30.0 us  20.0 us  2  2  4  4  6

        Hardware latency: the longest gap of each period that had one
        0  1  40.0 us  40.0 us  40.0 us  40.0 us  1.012000  3  1""".splitlines()]


def test_targets_are_kept_apart_also_in_a_trace_dat(tracewire, tmp_path):
    boards = machine("a"), machine("b")
    for latency, board in enumerate(boards, 5):
        board.event(MS, 0, "ftrace:timerlat", 1, 0, latency)
    save(tmp_path / "trace.twr", *boards)
    rows = tracewire.jsonl("noise")
    assert [(row["target"], row["max"], row["max_time"]) for row in rows] == [
        ("a", 5, START + MS), ("b", 6, START + MS)]
    assert "b: Timer latency" in tracewire("noise").stdout
    tracewire("export", "-t", "a", "--to", "trace.dat", "-o", "a.dat")
    assert [row["max"] for row in tracewire.jsonl("noise", "a.dat")] == [5]


def test_without_measurements_it_says_how_to_record_them(tracewire, real):
    assert "record with --tracer" in tracewire("noise", real("arm-events.twr"), status=1).stderr
