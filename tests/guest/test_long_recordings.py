"""The flight recorder, and rotation."""

import re
import signal

import pytest

from harness import full, on, wait_until
from recording import MARKER_FILE, ended, interrupted, losses, marker_numbers, recording


def write_markers(guest, *texts):
    guest.run("; ".join(f"echo {text} >{MARKER_FILE}" for text in texts))


@on(full("qemu-x86_64"), full("qemu-s390x"))
def test_a_size_keeps_only_the_latest_data(guest, tracewire):
    markers, count = guest.build("markers.c"), 100000
    with recording(tracewire, *guest.target, "-e", "marker", "--last", "512K") as process:
        guest.run(f"{markers} {count}")
        assert not marker_numbers(tracewire.jsonl("report"))
        summary = interrupted(process)
    assert re.search(r"kept [\d.]+ s before", summary) and "% of one CPU" in summary
    numbers = marker_numbers(tracewire.jsonl("report"))
    assert 1000 < len(numbers) < count and numbers == list(range(numbers[0], count))


@on(full("qemu-x86_64"))
def test_a_trigger_keeps_its_past_and_its_aftermath(guest, tracewire):
    script = (f"exec >{MARKER_FILE}; echo marker 0; sleep 4; echo marker 1; echo marker 2 late; "
              "echo marker 3; sleep 2")
    summary = tracewire("record", *guest.target, "-e", "marker", "--last", "1s", "--after", "1s",
                        "--trigger", 'marker if buf ~ "*late*"', "--", "sh", "-c", script).stderr
    assert "triggered" in summary
    assert marker_numbers(tracewire.jsonl("report")) == [1, 2, 3]


def test_each_trigger_gets_a_file(guest, tracewire):
    with recording(tracewire, *guest.target, "-e", "marker", "--last", "1m", "--trigger-count", 3,
                   "--trigger", "kprobe:ksys_sync", file="trace.0001.twr") as process:
        for number in 1, 2, 3:
            write_markers(guest, f"marker {number}")
            if number == 2:
                process.send_signal(signal.SIGUSR1)
            else:
                guest.run("sync")
            wait_until(lambda: f"marker {number}" in tracewire(
                "report", f"trace.000{number}.twr", status=None).stdout, "the window")
        assert "trace.0001.twr to trace.0003.twr" in ended(process)
    for number in 1, 2, 3:
        records = tracewire.jsonl("report", f"trace.000{number}.twr", "--strict")
        assert marker_numbers(records) == [number]
        assert [record["event"] for record in records[1:]] == ["kprobe:ksys_sync"] * (number != 2)


@on("qemu-x86_64", "qemu-s390x", full("qemu-arm"))
@pytest.mark.parametrize("events", [("-e", "sched"), ("-e", "signal", "--filter", "sig == 10"),
                                    ("-e", "sched,signal_generate", "-g")], ids=" ".join)
def test_the_triggering_event_is_kept_once_and_times_the_window(guest, tracewire, events):
    with recording(tracewire, *guest.target, *events, "--last", "10s", "--after", "500ms",
                   "--trigger", "signal_generate if sig == 11") as process:
        guest.run("sh -c 'kill -SEGV $$'", check=False)
        summary = ended(process)
    before, after, time = map(float, re.search(
        r"kept ([\d.]+) s before the trigger and ([\d.]+) s after it; "
        r"it was signal:signal_generate at ([\d.]+)", summary).groups())
    records = tracewire.jsonl("report")
    hit, = [record for record in records
            if record["event"] == "signal:signal_generate" and record["fields"]["sig"] == 11]
    assert hit["time"] / 1e9 == pytest.approx(time, abs=2e-6) and after >= 0.5
    seconds = float(re.search(r" in ([\d.]+) s; wrote", summary)[1])
    assert before + after == pytest.approx(seconds, abs=0.05)


@on("qemu-s390x", full("qemu-x86_64"))
def test_rotated_files_open_alone_and_hold_everything(guest, tracewire, tmp_path):
    markers, count = guest.build("markers.c"), 3000
    tracewire("record", *guest.target, "-e", "marker,cpu-clock", "-g", "-F", 99, "--rotate", "4K",
              "--", markers, count, 1000)
    files = sorted(tmp_path.glob("trace.*.twr"))
    assert len(files) >= 3
    numbers = []
    for file in files:
        records = tracewire.jsonl("report", file)
        numbers += marker_numbers(records)
        assert not losses(records)
        samples = [record for record in records if record["type"] == "sample"]
        assert {record["comm"] for record in samples} <= {"markers"}
        # The first file may hold only the loader.
        assert file == files[0] or len(samples) < 20 or any(
            frame.get("function") == "main" for record in samples for frame in record["stack"])
    assert sorted(numbers) == list(range(count))
