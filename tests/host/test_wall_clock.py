"""The time of day on a board that has no real-time clock, and sets its clock as it runs."""

import calendar

import pytest

from scenario import START, Machine, message, save

SECOND = 10**9
UTC = {"TZ": "UTC"}
NOON = calendar.timegm((2031, 5, 6, 12, 0, 0)) * SECOND
# By the second of the recording: 1970, then noon, then an hour back, and then 10 s forward.
STEPS = {0: 5 * SECOND, 10: NOON, 20: NOON - 3600 * SECOND, 30: NOON - 3580 * SECOND}


def stepping(kind="wall_clock"):
    """An event in each of 40 seconds."""
    board = Machine()
    for second in range(40):
        board.wake(second * SECOND, 0, second)
    for second, wall in STEPS.items():
        time = START + second * SECOND
        times = {"time": time} if kind == "wall_clock" else {"target_time": time,
                                                             "common_time": time}
        board.messages.append(message(**{kind: {**times, "wall_time": wall}}))
    return board


def walls(tracewire, *arguments):
    return {record["fields"]["pid"]: record["wall"]
            for record in tracewire.jsonl("report", "--wall", *arguments, env=UTC)}


def expected(seconds):
    return {second: STEPS[second // 10 * 10] + second % 10 * SECOND for second in seconds}


@pytest.mark.parametrize("kind", ["wall_clock", "clock_sample"])
def test_each_record_has_the_time_that_the_clock_showed(tracewire, tmp_path, kind):
    """0.2.0 recorded only the samples."""
    save(tmp_path / "trace.twr", stepping(kind=kind))
    assert walls(tracewire) == expected(range(40))
    text = tracewire("report", "--wall", env=UTC).stdout
    assert " 1970-01-01 00:00:14.000000: " in text and " 2031-05-06 11:00:09.000000: " in text


def test_a_cut_keeps_the_steps(tracewire, tmp_path):
    save(tmp_path / "trace.twr", stepping())
    tracewire("export", "--to", "twr", "--time", "+15,+35", "-o", "cut.twr")
    assert walls(tracewire, "cut.twr") == expected(range(15, 36))
    assert tracewire.info("cut.twr")["wall_start"] == NOON + 5 * SECOND


@pytest.mark.parametrize("text, seconds", [
    ("00:00:07,00:00:09", range(2, 5)),
    ("12:00:02,12:00:04", range(12, 15)),
    ("11:00:02,11:00:04", range(22, 25)),
    ("2031-05-06 11:00:25,2031-05-06 11:01", range(35, 40)),
    ("11:00:08,11:00:15", range(28, 30)),  # ends in the time that was stepped over
    ("11:00:15,11:00:21", range(30, 32)),  # starts there
    ("11:00:12,11:00:15", []),
    ("12:00:08,", range(18, 40)),
    (",12:00:01", range(12)),
    ("+11,12:00:03", range(11, 14)),
])
def test_a_time_range_is_found_on_either_side_of_a_step(tracewire, tmp_path, text, seconds):
    save(tmp_path / "trace.twr", stepping())
    assert walls(tracewire, "--time", text) == expected(seconds)


def test_perf_data_has_no_time_of_day_rather_than_a_wrong_one(tracewire, tmp_path):
    save(tmp_path / "trace.twr", stepping())
    tracewire("export", "--to", "perf.data", "-o", "all.data")
    assert "time of day" in tracewire("report", "--wall", "all.data", status=1).stderr
    tracewire("export", "--to", "perf.data", "--time", "+31,", "-o", "end.data")
    assert walls(tracewire, "end.data") == expected(range(31, 40))
