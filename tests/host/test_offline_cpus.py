"""A CPU that goes offline is last seen running its stopper thread, but is not busy."""

import pytest

from scenario import MS, SLEEPING, Machine, hotplug, save


def totals(tracewire, *arguments):
    """CPU 1's times and the stopper's run time, in milliseconds."""
    rows = tracewire.jsonl("sched", *arguments)
    cpu, = (row for row in rows if row["type"] == "cpu" and row["cpu"] == 1)
    return ({key: cpu[key] // MS for key in ("tasks", "idle", "unknown", "offline") if cpu[key]},
            sum(row["run"] for row in rows if row["type"] == "task" and row["tid"] == 20))


@pytest.mark.parametrize("returns, expected", [(False, {"tasks": 10, "offline": 90}),
                                               (True, {"tasks": 20, "offline": 50, "idle": 30})])
def test_time_offline_is_counted_as_such(tracewire, tmp_path, returns, expected):
    path = save(tmp_path / "trace.twr", hotplug(returns))
    assert totals(tracewire, path) == (expected, 0)
    tracewire("export", path, "--to", "twr", "-o", "copy.twr")
    assert totals(tracewire, "copy.twr") == (expected, 0)


def test_a_range_within_the_time_offline(tracewire, tmp_path):
    path = save(tmp_path / "trace.twr", hotplug(returns=True))
    assert totals(tracewire, path, "--time", "+30ms,+50ms") == ({"offline": 20}, 0)


def test_a_loss_on_every_cpu_leaves_it_offline(tracewire, tmp_path):
    board = hotplug(returns=False)
    board.lose(40 * MS, -1, 1)
    board.lose(50 * MS, -1, 1)
    assert totals(tracewire, save(tmp_path / "trace.twr", board)) == (
        {"tasks": 10, "offline": 90}, 0)


def test_a_file_that_lists_no_hotplug_leaves_the_time_unknown(tracewire, tmp_path):
    path = save(tmp_path / "trace.twr", hotplug(returns=False))
    tracewire("export", path, "--to", "trace.dat", "-o", "out.dat")
    assert totals(tracewire, "out.dat") == ({"tasks": 10, "unknown": 90}, 0)


def test_a_cpu_is_not_idle_before_it_comes_online(tracewire, tmp_path):
    board = Machine(online="0")
    board.switch(0, 0, 30)
    board.switch(100 * MS, 0, 0, SLEEPING)
    board.switch(60 * MS, 1, 10)
    board.notice_cpus(65 * MS, "0-1")
    board.switch(70 * MS, 1, 0, SLEEPING)
    assert totals(tracewire, save(tmp_path / "trace.twr", board)) == (
        {"offline": 60, "tasks": 10, "idle": 30}, 0)


def test_events_count_for_more_than_the_agents_time(tracewire, tmp_path):
    """The agent reads its clock before the list of CPUs, and may be held up in between."""
    board = hotplug(returns=False)
    board.messages.clear()
    board.notice_cpus(5 * MS, "0")
    assert totals(tracewire, save(tmp_path / "trace.twr", board)) == (
        {"tasks": 10, "offline": 90}, 0)
