import subprocess

import pytest

from perfetto import Trace
from tracedat import TraceDat


def export(tracewire, *arguments):
    tracewire("export", *arguments, "--to", "perfetto", "-o", "out.pftrace")
    return Trace(tracewire.folder / "out.pftrace")


def test_every_event_is_a_kernel_event_or_an_instant(tracewire, corpus):
    arguments = corpus / "ftrace/s390x-events.dat", "--time", "+0.5,+0.6"
    trace, records = export(tracewire, *arguments), tracewire.jsonl("report", *arguments)
    instants = trace.of_type("INSTANT")
    times = sorted(event["time"] for event in instants + trace.kernel_events)
    assert times == [record["time"] for record in records]
    texts = {(record["time"], record["event"]): record["text"] for record in records}
    for event in instants:
        assert event["arguments"]["text"] == texts[event["time"], event["name"]]
    switches = [(event["time"], event["cpu"], event["fields"]["6"][0])
                for event in trace.kernel_events if event["name"] == "sched_switch"]
    assert sorted(switches) == [(record["time"], record["cpu"], record["fields"]["next_pid"])
                                for record in records if record["event"] == "sched:sched_switch"]
    assert switches


def test_field_numbers_are_the_published_ones(tracewire, tmp_path):
    path = TraceDat({"": [(2, [(1000, "B|77|work"), (2000, "plain")])]}).write(tmp_path / "in.dat")
    export(tracewire, path)
    raw = subprocess.run(["protoc", "--decode_raw"], input=(tmp_path / "out.pftrace").read_bytes(),
                         capture_output=True, check=True).stdout.decode()
    flat = " ".join(raw.split())
    assert '1 { 1: 2 2 { 1: 1000 2: 77 3 { 1: 0 2: "B|77|work" } } }' in flat
    assert '1 { 10: 1 13: 2 8: 2000 11 { 9: 3 11: 2 23: "plain" } }' in flat
    assert '60 { 1: 2 4 { 1: 77 2: 77 5: "worker" } }' in flat


def test_text_from_the_target_is_made_printable(tracewire, tmp_path):
    path = TraceDat({"": [(0, [(1000, "a\x1b[2J")])]}).write(tmp_path / "in.dat")
    assert export(tracewire, path).events[0]["name"] == r"a\x1b[2J"


@pytest.mark.parametrize("name", ["arm-graph", "s390x-graph"])
def test_calls_are_nested_slices(tracewire, corpus, name):
    path = corpus / f"ftrace/{name}.dat"
    slices = export(tracewire, path).slices()
    exits = {(record["text"].split()[2], record["time"], record["fields"]["depth"])
             for record in tracewire.jsonl("report", path, "-e", "funcgraph_exit")}
    assert len(exits) > 500
    assert {(name, start + duration, depth) for name, start, duration, depth in slices} >= exits


def test_selecting_other_events_leaves_the_calls_out(tracewire, tmp_path, corpus):
    inputs = corpus / "ftrace/arm-graph.dat", corpus / "ftrace/s390x-gaps.dat"
    trace = export(tracewire, *inputs, "-e", "ftrace:print")
    assert trace.of_type("INSTANT") and not trace.slices()


def test_samples_keep_their_stacks(tracewire, corpus, tmp_path):
    subprocess.run(["tar", "-xf", corpus / "perf/s390x-sysroot.tar.zst"], cwd=tmp_path, check=True)
    arguments = corpus / "perf/s390x-chain.data", "--sysroot", tmp_path
    samples = export(tracewire, *arguments).samples
    assert [(sample["time"], sample["stack"]) for sample in samples] == [
        (record["time"], [frame.get("function", frame["address"]) for frame in record["stack"]])
        for record in tracewire.jsonl("report", *arguments)]
    assert any("main" in sample["stack"] for sample in samples)


def test_group_counters_get_tracks(tracewire, corpus):
    path = corpus / "perf/arm-group.data"
    values = [(event["track"]["name"][0], event["value"][0])
              for event in export(tracewire, path).of_type("COUNTER")]
    assert values == [pair for record in tracewire.jsonl("report", path)
                      for pair in record["counters"].items()] != []


def test_losses_carry_over(tracewire, corpus):
    trace = export(tracewire, corpus / "ftrace/s390x-lost.dat")
    assert [(event["track"]["name"], event["arguments"]) for event in trace.events
            if event["name"].startswith("lost")] == [(["CPU 0 losses"], {"count": 18503}),
                                                     (["CPU 1 losses"], {"count": 12747})]
    assert sorted(trace.lossy_cpus) == [0, 1]


def test_each_target_is_a_machine(tracewire, corpus):
    trace = export(tracewire, corpus / "ftrace/s390x-gaps.dat",
                   corpus / "ftrace/arm64-sparse128.dat")
    events = trace.events + trace.kernel_events
    assert [sum(event["machine"] == number for event in events) for number in (0, 1)] == [7, 765]
