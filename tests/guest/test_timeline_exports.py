"""Each board's own recording, exported for trace-cmd and Perfetto."""

from harness import on_boards
from perfetto import Trace
from trace_cmd import events_by_trace_cmd, events_in


@on_boards
def test_other_tools_read_the_same_events(guest, tracewire, tmp_path):
    tracewire("record", *guest.target, "-e", "sched", "-e", "raw_syscalls", "-e", "marker",
              "-e", "cpu-clock/call-graph=fp/", "--", guest.build("markers.c"), "50")
    records = tracewire.jsonl("report")
    tracewire("export", "--to", "trace.dat", "-o", "out.dat")
    assert events_by_trace_cmd(tmp_path / "out.dat") == events_in(records)
    tracewire("export", "--to", "perfetto", "-o", "out.pftrace")
    trace = Trace(tmp_path / "out.pftrace")
    assert len(trace.of_type("INSTANT") + trace.kernel_events + trace.samples) == len(records)
    assert sum(event["name"].startswith("marker ") for event in trace.events) == 50
