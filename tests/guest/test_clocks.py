"""The time of day across a step of a guest's clock, and trace clocks that count ticks."""

import re

import pytest

from harness import on

SECOND = 10**9
UTC = {"TZ": "UTC"}
# 2031-05-06 07:08:00 and 2001-02-03 04:05:00
FORWARD, BACK = 1935817680, 981173100
INSTANCE = "/sys/kernel/tracing/instances/ticks"
SAY_THE_TIME = "date +now=%s > $TRACEWIRE_MARKER"


@pytest.fixture
def stepped(guest):
    """A guest whose clock is put back afterwards."""
    before = guest.run("date +%s").stdout.strip()
    yield guest
    guest.run(f"date -s @{before}")


def markers(tracewire, *arguments):
    """The seconds that each marker holds, having checked them against its `wall`."""
    said = []
    for record in tracewire.jsonl("report", "--wall", "-e", "marker", *arguments, env=UTC):
        said += map(int, re.findall(r"now=(\d+)", record["text"]))
        assert 0 <= record["wall"] / SECOND - said[-1] < 10, record
    return said


@on("qemu-x86_64", "qemu-arm", "qemu-s390x")
def test_wall_follows_each_step(stepped, tracewire):
    steps = "".join(f"; date -s @{to}; sleep 0.5; {SAY_THE_TIME}" for to in (FORWARD, BACK))
    tracewire("record", *stepped.target, "-e", "marker", "--", "sh", "-c", SAY_THE_TIME + steps)
    first, forward, back = markers(tracewire)
    assert first < FORWARD <= forward and BACK <= back < first
    assert " 2031-05-06 07:08:" in tracewire("report", "--wall", env=UTC).stdout
    tracewire("export", "--to", "twr", "-o", "copy.twr")
    assert markers(tracewire, "copy.twr") == [first, forward, back]
    assert markers(tracewire, "--time", "2001-02-03 04:05,2001-02-03 04:06") == [back]


def test_each_file_of_a_series_has_the_right_time(stepped, tracewire, tmp_path):
    tracewire("record", *stepped.target, "-e", "marker", "--rotate", "1s", "--", "sh", "-c",
              f"{SAY_THE_TIME}; date -s @{FORWARD}; "
              f"for i in 1 2 3 4 5 6 7 8; do sleep 0.5; {SAY_THE_TIME}; done")
    said = [markers(tracewire, path) for path in sorted(tmp_path.glob("trace.*.twr"))]
    assert len(list(filter(None, said))) > 1 and len(sum(said, [])) == 9


def test_a_window_knows_of_a_step_long_before_it(stepped, tracewire):
    tracewire("record", *stepped.target, "-e", "marker", "--last", "1s", "--", "sh", "-c",
              f"{SAY_THE_TIME}; date -s @{FORWARD}; sleep 4; {SAY_THE_TIME}")
    said, = markers(tracewire)
    assert said > FORWARD


def extract(guest, tracewire, clock):
    """Returns the times of two markers, as the kernel prints them."""
    guest.state()
    text = guest.run(f"mkdir {INSTANCE} && cd {INSTANCE} && echo {clock} > trace_clock && "
                     "echo one > trace_marker && sleep 0.3 && echo two > trace_marker && "
                     "cat trace").stdout
    tracewire("extract", *guest.target, "--instance", "ticks")
    guest.run(f"rmdir {INSTANCE}")
    return re.findall(r" ([\d.]+): tracing_mark_write", text)


@on("qemu-x86_64", "qemu-arm", "qemu-s390x")
def test_uptime_is_converted(guest, tracewire):
    before = float(guest.run("cat /proc/uptime").stdout.split()[0])
    ticks = extract(guest, tracewire, "uptime")
    first, second = (record["time"] for record in tracewire.jsonl("report"))
    assert [first, second] == [int(each) * SECOND // 100 for each in ticks]
    assert second - first >= 0.25 * SECOND and first > before / 2 * SECOND
    assert len(tracewire.jsonl("report", "--time", "+0.1,")) == 1


@pytest.mark.parametrize("clock", ["counter", "x86-tsc"])
def test_ticks_are_shown_as_the_kernel_shows_them(guest, tracewire, clock):
    ticks = extract(guest, tracewire, clock)
    assert re.findall(r" ([\d.]+): tracing_mark_write", tracewire("report").stdout) == ticks
    assert [record["ticks"] for record in tracewire.jsonl("report", "--time", f"{ticks[1]},")] == [
        int(ticks[1])]
    assert "time of day" in tracewire("report", "--wall", status=1).stderr


def test_tai_is_not_taken_for_time_since_boot(guest, tracewire):
    extract(guest, tracewire, "tai")
    assert "time of day" in tracewire("report", "--wall", status=1).stderr
