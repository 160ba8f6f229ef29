"""The event formats and kernel symbols that simpleperf keeps among its records."""

import random

import pytest

from perf_file import (PID, TRACEPOINT, record, samples, simpleperf_record, tracing_data,
                       write_perf_data)
from scenario import describe_event

FORMAT, LAYOUT = describe_event("call", 30, "site:q", '"%ps", (void *)REC->site')
OTHERS = [describe_event(f"other{n}", 100 + n, "site:q", '"other"')[0] for n in range(400)]
EVENTS = samples([0x1010] * 10, lambda address: LAYOUT.pack(0, 30, 0, PID, address)[4:])
TRACING_DATA, OLD_TRACING_DATA, KERNEL_SYMBOLS, UNWINDING_RESULT = 32777, 66, 32769, 32776


def formats(kind=TRACING_DATA, others=()):
    return simpleperf_record(kind, tracing_data("test", *others, FORMAT))


def compressed(records):
    """A zstd frame whose only block is stored as it is."""
    data = b"".join(records)
    return record(81, b"\x28\xb5\x2f\xfd\x00\x58" + (len(data) << 3 | 1).to_bytes(3, "little")
                  + data)


def write(tmp_path, records):
    return write_perf_data(tmp_path / "perf.data", records, TRACEPOINT, 30)


LAYOUTS = {
    "first": lambda: [formats(), *EVENTS],
    "older": lambda: [formats(OLD_TRACING_DATA), *EVENTS],
    "among the samples": lambda: [*EVENTS[:5], formats(), *EVENTS[5:]],
    "in parts": lambda: [formats(others=OTHERS), *EVENTS],
    "compressed": lambda: [compressed([formats(), *EVENTS])],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_formats_are_read(tracewire, tmp_path, layout):
    path = write(tmp_path, LAYOUTS[layout]())
    assert [(each["event"], each["fields"]) for each in tracewire.jsonl("report", path)] == [
        ("test:call", {"site": 0x1010})] * 10
    assert "skipped" not in tracewire("report", path).stderr


@pytest.mark.parametrize("filler", [0, 10000])
def test_kernel_symbols_are_read(tracewire, tmp_path, filler):
    symbols = "1000 T first\n" + "".join(f"{0x2000 + n:x} t f{n}\n" for n in range(filler + 1))
    path = write(tmp_path, [simpleperf_record(KERNEL_SYMBOLS, symbols.encode()), formats(),
                            *EVENTS])
    assert {each["text"] for each in tracewire.jsonl("report", path)} == {"first"}


def test_other_records_are_still_counted(tracewire, tmp_path):
    path = write(tmp_path, [record(UNWINDING_RESULT, bytes(32)), formats(others=OTHERS), *EVENTS])
    assert "skipped 1 records" in tracewire("report", path).stderr


def test_damaged_formats_lose_no_sample(tracewire, tmp_path):
    generator = random.Random(1)
    for _ in range(60):
        damaged = bytearray(formats(generator.choice([TRACING_DATA, KERNEL_SYMBOLS])))
        for _ in range(3):
            damaged[generator.randrange(8, 120)] = generator.randrange(256)
        assert len(tracewire.jsonl("report", write(tmp_path, [damaged, *EVENTS]))) == 10
