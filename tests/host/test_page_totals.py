"""The HTML report's scheduling figures are those of `tracewire sched`."""

import base64
import gzip
import json
import re

import pytest

from scenario import MS, SLEEPING, Machine, save


def page_rows(tracewire, tmp_path, *arguments):
    """The payload is a varint, that many bytes of JSON, and then numbers."""
    page = tmp_path / "report.html"
    tracewire("export", "--to", "html", "-o", page, *arguments)
    packed = re.search(r'<script id="payload"[^>]*>([^<]+)', page.read_text())[1]
    plain = gzip.decompress(base64.b64decode(packed))
    start = next(at for at, byte in enumerate(plain) if byte < 0x80) + 1
    size = sum((byte & 0x7f) << 7 * at for at, byte in enumerate(plain[:start]))
    return [row for target in json.loads(plain[start:start + size])["targets"]
            for row in target["sched"]]


def check_totals(tracewire, tmp_path, *arguments):
    rows = tracewire.jsonl("sched", "--worst", "10", *arguments)
    assert any(row["type"] == "task" for row in rows)
    assert page_rows(tracewire, tmp_path, *arguments) == rows
    return rows


@pytest.mark.parametrize("selectors", [(), ("--comm", "worker"), ("-C", "0"),
                                       ("--time", "+0,+0.035")])
def test_other_records_do_not_change_the_schedule(tracewire, tmp_path, selectors):
    board = Machine(names={1: "worker", 2: "other"})
    board.switch(0, 0, 1)
    board.switch(10 * MS, 0, 2)
    board.lose(20 * MS, 0, 5)
    board.switch(30 * MS, 0, 1, SLEEPING)
    for time in (15, 25, 40, 50):
        board.sample(time * MS, 0, 2 if time < 30 else 1, ("main",))
    rows = check_totals(tracewire, tmp_path, save(tmp_path / "trace.twr", board), *selectors)
    assert [row["run"] for row in rows if row["type"] == "task" and row["tid"] == 1] == [10 * MS]


@pytest.mark.parametrize("name", ["s390x-lost", "arm-events"])
@pytest.mark.parametrize("selectors", [(), ("--time", "+0.01,+0.05")])
def test_real_files_have_the_same_totals(tracewire, corpus, tmp_path, name, selectors):
    check_totals(tracewire, tmp_path, corpus / f"ftrace/{name}.dat", *selectors)
