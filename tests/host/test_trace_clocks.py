"""trace.dat files whose clock does not count nanoseconds."""

import re
import struct

import pytest

from scenario import hotplug, save
from trace_cmd import events_by_trace_cmd, trace_cmd
from tracedat import TSC, TraceDat

SECOND = 10**9
TICKS = [1200, 1250, 1300, 4000]


def write(tracewire, clock, **more):
    events = [(time, number) for number, time in enumerate(TICKS)]
    file = TraceDat({"": [(0, events[::2]), (1, events[1::2])]}, clocks={"": clock},
                    events_per_page=1, **more)
    return file.write(tracewire.folder / "in.dat")


def times(tracewire, *arguments):
    """Each is (nanoseconds, None) or (None, ticks)."""
    return [(record.get("time"), record.get("ticks"))
            for record in tracewire.jsonl("report", *arguments)]


@pytest.mark.parametrize("clock, options, nanoseconds", [
    ("uptime", {}, SECOND // 100),
    ("x86-tsc", {"rate": 250}, SECOND // 250),
    ("ppc-tb", {"rate": 500}, SECOND // 500),
    ("x86-tsc", {"in_file": [(TSC, struct.pack("<IIQ", 200, 1, 0))]}, 100),
])
def test_a_known_rate_is_applied_once(tracewire, tmp_path, clock, options, nanoseconds):
    source = [write(tracewire, clock, options=options.get("in_file", []))]
    source += ["--clock-rate", options["rate"]] if "rate" in options else []
    expected = [(ticks * nanoseconds, None) for ticks in TICKS]
    assert times(tracewire, *source) == expected
    assert times(tracewire, *source, "--time", f"+{60 * nanoseconds}ns,") == expected[2:]
    for kind in "twr", "trace.dat":
        tracewire("export", *source, "--to", kind, "-o", f"out.{kind}")
        assert times(tracewire, f"out.{kind}") == expected
    assert [event[0] for event in events_by_trace_cmd(tmp_path / "out.trace.dat")] == [
        time for time, _ in expected]


@pytest.mark.parametrize("clock", ["counter", "x86-tsc", "ppc-tb", "yet-to-come"])
def test_other_ticks_stay_ticks(tracewire, clock):
    path, expected = write(tracewire, clock), [(None, ticks) for ticks in TICKS]
    assert times(tracewire, path) == expected
    assert re.findall(r" (\S+): tick", tracewire("report", path).stdout) == list(map(str, TICKS))
    assert times(tracewire, path, "--time", "1250,+100") == expected[1:3]
    assert "ticks" in tracewire("report", path, "--time", "+1ms,", status=2).stderr
    info = tracewire.info(path)
    assert (info["tick_clock"], info["end_ticks"], "end" in info) == (clock, 4000, False)
    for kind in "twr", "trace.dat":
        tracewire("export", path, "--to", kind, "-o", f"out.{kind}")
        assert times(tracewire, f"out.{kind}") == expected


def test_trace_cmd_sees_ticks_in_the_export(tracewire, tmp_path):
    tracewire("export", write(tracewire, "counter"), "--to", "trace.dat", "-o", "out.dat")
    assert re.findall(r"(\S+): +tick:", trace_cmd("report", "-N", tmp_path / "out.dat")) == list(
        map(str, TICKS))


@pytest.mark.parametrize("command", [["sched"], ["graph"], ["profile"], *(
    ["export", "--to", kind, "-o", "out"] for kind in ("perfetto", "html", "pprof", "perf.data"))])
def test_what_needs_seconds_refuses_ticks(tracewire, tmp_path, command):
    board = hotplug(returns=True)
    board.clock = "x86-tsc"
    result = tracewire(*command, save(tmp_path / "trace.twr", board), status=1)
    assert "'x86-tsc'" in result.stderr and "--clock-rate" in result.stderr


def test_each_instance_has_its_own_clock(tracewire, tmp_path):
    instances = {"": [], "slow": [(0, [(7, 1)])]}
    path = tmp_path / "in.dat"
    TraceDat(instances, clocks={"slow": "uptime"}).write(path)
    assert times(tracewire, path) == [(7 * SECOND // 100, None)]
    TraceDat({**instances, "": [(0, [(SECOND, 1)])]}, clocks={"slow": "uptime"}).write(path)
    assert times(tracewire, path) == [(None, 7), (SECOND, None)]
