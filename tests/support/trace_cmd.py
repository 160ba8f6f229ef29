"""What trace-cmd reads in a file."""

import re
import subprocess

from lab.peers import peer

EVENT = re.compile(r"-(\d+) +\[(\d+)\] +(?:\S{4,5} +)?(\d+)\.(\d{9}): +(\w+):")


def trace_cmd(*arguments):
    return subprocess.run([peer("trace-cmd"), *map(str, arguments)], capture_output=True, text=True,
                          errors="replace", check=True).stdout


def events_by_trace_cmd(*paths):
    """(time, CPU, thread, name), sorted."""
    report = trace_cmd("report", "-N", "-t", *(word for path in paths for word in ("-i", path)))
    return sorted((int(seconds + fraction), int(cpu), int(tid), name)
                  for tid, cpu, seconds, fraction, name in EVENT.findall(report))


def events_in(records):
    """The same, from our jsonl."""
    return sorted((record["time"], record["cpu"], record["tid"], record["event"].split(":")[1])
                  for record in records if record["type"] == "event")
