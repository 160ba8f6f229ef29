"""Helpers for tests that act while `tracewire record` runs."""

import contextlib
import re
import signal

from harness import TIMEOUT, wait_until

MARKER_FILE = "/sys/kernel/tracing/trace_marker"


@contextlib.contextmanager
def recording(tracewire, *arguments, file="trace.twr", **options):
    """Yields the process once it records, and makes sure that it has ended afterwards."""
    path = tracewire.folder / file
    path.unlink(missing_ok=True)
    with tracewire.start("record", *arguments, **options) as process:
        try:
            wait_until(lambda: path.exists() and path.stat().st_size or process.poll() is not None,
                       "the recording")
            assert path.exists(), process.communicate()[1]
            yield process
        finally:
            process.kill()


def ended(process, status=0) -> str:
    """Waits for the process, and gives its stderr."""
    stderr = process.communicate(timeout=TIMEOUT)[1]
    assert process.returncode == status, stderr
    return stderr


def interrupted(process, status=0) -> str:
    process.send_signal(signal.SIGINT)
    return ended(process, status)


def marker_numbers(records) -> list[int]:
    found = (re.search(r"marker (\d+)", record.get("text", "")) for record in records)
    return [int(match[1]) for match in found if match]


def losses(records) -> list[dict]:
    return [record for record in records if record["type"] == "lost"]


def wait_for_text(tracewire, text, file="trace.twr"):
    """Until a recording that is still being written shows this text."""
    wait_until(lambda: text in tracewire("report", file, status=None).stdout, f"'{text}' to arrive")
