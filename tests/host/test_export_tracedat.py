import re

import pytest

from real_recordings import overruns
from scenario import MS, START, Machine, message, save
from trace_cmd import events_by_trace_cmd, events_in, trace_cmd
from tracedat import CPU_STATS, TraceDat, ticks


def export(tracewire, *arguments, **options):
    return tracewire("export", *arguments, "--to", "trace.dat", "-o", "out.dat", **options)


def report(tracewire, *arguments):
    return [{**record, "target": None} for record in tracewire.jsonl("report", *arguments)]


def stacks_apart(path):
    """A stack's record takes the time of its event, so those are only counted."""
    events = events_by_trace_cmd(path)
    assert events
    return len(events), [event for event in events if event[3] != "kernel_stack"]


@pytest.mark.parametrize("name", ["x86_64-events", "arm-graph", "s390x-gaps", "s390x-events"])
def test_trace_cmd_reads_a_recordings_events(tracewire, real, tmp_path, name):
    original = real(f"{name}.twr")
    export(tracewire, original)
    assert events_by_trace_cmd(tmp_path / "out.dat") == events_in(report(tracewire, original)) != []
    assert tracewire("report", "out.dat").stdout == tracewire("report", original).stdout


@pytest.mark.parametrize("name", ["arm64-sparse128", "s390x-instances"])
def test_trace_cmd_reads_the_same_events(tracewire, corpus, tmp_path, name):
    original = corpus / f"ftrace/{name}.dat"
    export(tracewire, original)
    assert stacks_apart(tmp_path / "out.dat") == stacks_apart(original)
    assert tracewire("report", "out.dat").stdout == tracewire("report", original).stdout


def test_a_loss_survives_a_cut(tracewire, real, tmp_path):
    export(tracewire, real("s390x-lost.twr"), "-e", "sched_switch")
    assert f"CPU:0 [{overruns()[0]} EVENTS DROPPED]" in trace_cmd("report", tmp_path / "out.dat")


def test_a_loss_after_the_last_event_survives(tracewire, tmp_path):
    file = TraceDat({"": [ticks(2, 3)]}, options=[(CPU_STATS, b"CPU: 2\ndropped events: 9\n\0")])
    export(tracewire, file.write(tmp_path / "in.dat"))
    assert report(tracewire, "out.dat")[-1]["count"] == 9
    assert "overrun: 9" in trace_cmd("report", "--stat", tmp_path / "out.dat")


def test_tracepoints_come_from_perf_and_the_rest_is_named(tracewire, real, tmp_path):
    original = real("s390x-probe.twr")
    assert "stacks: 1 left out" in export(tracewire, original).stderr
    assert events_by_trace_cmd(tmp_path / "out.dat") == events_in(report(tracewire, original))
    group = real("arm-group.twr")
    assert f"samples: {len(report(tracewire, group))} left out" in export(tracewire, group).stderr
    assert report(tracewire, "out.dat") == []


def test_each_target_gets_a_file(tracewire, real, tmp_path):
    inputs = [real("s390x-gaps.twr"),
              TraceDat({"": [ticks(1, 9)]}).write(tmp_path / "in.dat")]
    assert "out-board.dat" in export(tracewire, *inputs).stderr
    files = tmp_path / "out.dat", tmp_path / "out-board.dat"
    assert events_by_trace_cmd(*files) == events_in(report(tracewire, *inputs))
    assert "-o" in tracewire("export", *inputs, "--to", "trace.dat", "-o", "-", status=2).stderr


def test_a_guests_file_is_tied_to_its_hosts(tracewire, tmp_path):
    host, guest = Machine("host"), Machine("guest", cpus=1)
    guest.run_under(0, 4242)
    guest.messages.append(message(clock_sample={"target_time": START,
                                                "common_time": START + 5 * MS}))
    for number in range(10):
        host.switch(number * MS, 1, 4242 * (number % 2))
        guest.switch(number * MS + 7, 0, 100 + number)
    recording = save(tmp_path / "both.twr", host, guest)
    export(tracewire, recording)
    files = tmp_path / "out.dat", tmp_path / "out-guest.dat"
    assert events_by_trace_cmd(*files) == events_in(report(tracewire, recording))
    host_options, guest_options = (trace_cmd("dump", "--options", "-i", file) for file in files)
    host_id, guest_id = (re.search(r"TRACEID.*\n(\w+)", options)[1]
                         for options in (host_options, guest_options))
    assert re.search(rf"GUEST.*\nguest .*\n{guest_id} .*\n1 .*\n\s*0 4242 ", host_options)
    assert re.search(rf"TimeShift.*\n{host_id} ", guest_options)
    assert events_in(report(tracewire, *files)) == events_in(report(tracewire, recording))


def test_a_missing_temporary_folder_is_named(tracewire, tmp_path):
    too_long_for_memory = TraceDat({"": [ticks(0, 50000)]}).write(tmp_path / "in.dat")
    result = export(tracewire, too_long_for_memory, env={"TMPDIR": "absent"}, status=1)
    assert "absent" in result.stderr and "TMPDIR" in result.stderr
