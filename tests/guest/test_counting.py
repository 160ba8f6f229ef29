"""`stat`, and the counters that need a real PMU or real tracepoints."""

from harness import on


def values(rows):
    return {row["event"]: row.get("value") for row in rows}


@on("qemu-s390x")
def test_tracepoints_are_counted_exactly(guest, tracewire):
    markers = guest.build("markers.c")
    rows = tracewire.jsonl("stat", *guest.target, "-e", "sys_enter_write,sys_ex?t_write,cycles",
                           "--", markers, 123, 0, "/dev/null")
    assert values(rows[:3]) == {"syscalls:sys_enter_write": 123, "syscalls:sys_exit_write": 123,
                                "cycles": None}


@on("qemu-arm64")
def test_counters_that_take_turns_are_scaled(guest, tracewire):
    program = guest.build("pipeline.c")
    events = ",".join(f"armv8_pmuv3/event=0x11,name=c{number}/" for number in range(14))
    arguments = *guest.target, "-e", f"task-clock,{events}", "--", program, 40
    clock, *shared = tracewire.jsonl("stat", *arguments)[:15]
    # The emulated PMU counts one cycle a nanosecond.
    for row in shared:
        assert row["scaled"] and row["raw"] < row["value"] and 0 < row["running"] < 1
        assert 0.5 < row["value"] / clock["value"] < 1.5
    assert "(scaled: counted " in tracewire("stat", *arguments).stdout


@on("qemu-arm64")
def test_a_pmu_s_own_names(guest, tracewire):
    name = "armv8_pmuv3/cpu_cycles/"
    assert name in tracewire("list", *guest.target, "cpu_cycles").stdout
    rows = tracewire.jsonl("stat", *guest.target, "-e", f"{name},r11", "--per-cpu", "-d", 0.1)
    assert [(row["event"], row["cpu"]) for row in rows[:4]] == [(name, 0), (name, 1), ("r11", 0),
                                                                ("r11", 1)]
    assert all(row["value"] for row in rows)
    assert "no event or term 'cpu_cycle'" in tracewire(
        "stat", *guest.target, "-e", "armv8_pmuv3/cpu_cycle/", "-d", 0.1, status=1).stderr
