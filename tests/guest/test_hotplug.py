"""A CPU that really goes offline while the scheduler is recorded."""

from harness import full, on
from perfetto import Trace

SECOND = 10**9
ONLINE = "/sys/devices/system/cpu/cpu1/online"


@on("qemu-x86_64", full("qemu-arm"), full("qemu-s390x"))
def test_an_offline_cpu_is_not_busy(guest, tracewire):
    tracewire("record", *guest.target, "-a", "-e", "sched", "-e", "marker", "--", "sh", "-c",
              f"echo 0 > {ONLINE}; echo gone > $TRACEWIRE_MARKER; sleep 1; "
              f"echo returning > $TRACEWIRE_MARKER; echo 1 > {ONLINE}; taskset 2 sleep 0.2")
    gone, returning = (record["time"] for record in tracewire.jsonl("report", "-e", "marker"))
    rows = tracewire.jsonl("sched", "--time", f"{gone / SECOND:.9f},{returning / SECOND:.9f}")
    cpu, = (row for row in rows if row["type"] == "cpu" and row["cpu"] == 1)
    assert (cpu["tasks"], cpu["idle"], cpu["unknown"]) == (0, 0, 0)
    assert cpu["offline"] == returning - gone
    with Trace(tracewire) as trace:
        assert trace.problems() == {}
        trace.check_states()
        (start, end), = trace.rows("select ts, ts + dur from slice where name = 'offline'")
        assert start < gone < returning < end
