"""An event that the kernel discarded stays in its page, and later times count from it."""

import pytest

from scenario import START, Machine, save
from trace_cmd import events_by_trace_cmd, events_in
from tracedat import TraceDat


@pytest.mark.parametrize("order, long", [("<", 8), (">", 4)])
def test_times_after_a_discard_are_trace_cmds(tracewire, tmp_path, order, long):
    events = [(START, 1), (START + 700, None), (START + 900, 2), (START + 5000, None),
              (START + 6000, None), (START + 6001, 3)]
    file = TraceDat({"": [(0, events)]}, version=6, order=order, long=long)
    path = file.write(tmp_path / "in.dat")
    records = tracewire.jsonl("report", path)
    assert [record["time"] - START for record in records] == [0, 900, 6001]
    assert events_in(records) == events_by_trace_cmd(path)


def times(tracewire, board):
    path = save(tracewire.folder / "trace.twr", board)
    return [record["time"] - START for record in tracewire.jsonl("report", path)]


def test_a_discard_at_the_time_of_the_event_before_adds_nothing(tracewire):
    board = Machine()
    board.wake(0, 0, 1)
    board.discard(0, 0)
    board.wake(10, 0, 1)
    assert times(tracewire, board) == [0, 10]


def test_a_page_that_was_read_in_parts_keeps_its_discards(tracewire):
    """The kernel stamps each later part by its own reader's sum, which skips discarded events."""
    board = Machine()
    board.wake(0, 0, 1)
    board.discard(300, 0)
    board.wake(1000, 0, 1)
    board.start_page(1000, 0, stamp=700)
    board.discard(1050, 0)
    board.wake(2000, 0, 1)
    board.start_page(2000, 0, stamp=1650)
    board.wake(3000, 0, 1)
    board.start_page(4000, 0, stamp=4000)
    board.wake(4000, 0, 1)
    assert times(tracewire, board) == [0, 1000, 2000, 3000, 4000]
