"""Helpers for tests that act while a live command prints."""

import contextlib
import json
import re
import threading
from pathlib import Path

from harness import wait_until


class Printed:
    """The jsonl that a process has printed so far. It is not read while `reading` is clear."""

    def __init__(self, process, keep):
        self.process = process
        self.records = []
        self.reading = threading.Event()
        self.reading.set()
        self.thread = threading.Thread(target=self.collect, args=(keep,), daemon=True)
        self.thread.start()

    def collect(self, keep):
        for line in self.process.stdout:
            if keep(line):
                self.records.append(json.loads(line))
            self.reading.wait()

    def expect(self, condition, what):
        """Waits until the condition holds for the records."""
        wait_until(lambda: condition(self.records) or self.process.poll() is not None, what)
        assert condition(self.records), self.process.stderr.read()

    def finish(self, status=0) -> str:
        """Interrupts the process, reads the rest, and gives its stderr."""
        self.process.terminate()
        wait_until(lambda: not self.thread.is_alive(), "the end of the output")
        stderr = self.process.stderr.read()
        assert self.process.wait() == status, stderr
        return stderr

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@contextlib.contextmanager
def printing(tracewire, command, *arguments, keep=lambda line: True):
    with tracewire.start(command, "--format", "jsonl", *arguments) as process:
        printed = Printed(process, keep)
        try:
            yield printed
        finally:
            process.kill()
            printed.reading.set()
            printed.thread.join()


@contextlib.contextmanager
def running(guest, line):
    job = guest.start(f"exec {line}")
    try:
        yield job
    finally:
        if guest.alive:
            job.signal("KILL")
            job.wait()


def functions(records) -> set[str]:
    return {frame.get("function") for record in records for frame in record.get("stack", [])}
