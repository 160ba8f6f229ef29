"""Mixed cores, shared PMUs, and CPUs that are offline or isolated."""

import contextlib
import json
import re
import signal

import pytest

from harness import KEY_FILE, Spec, full, on, wait_until
from recording import ended, losses, recording

PMUS = "/sys/bus/event_source/devices"
CPU_1 = "/sys/devices/system/cpu/cpu1/online"
# As in tests/programs/other_pmus.c. The uncore's scale makes it draw 5 W.
SYSFS = {"little/type": 40, "little/cpus": 0, "little/events/ticks": "config=1",
         "big/type": 41, "big/cpus": 1, "big/events/ticks": "config=1",
         "power/type": 42, "power/cpumask": 1, "power/events/energy": "config=2",
         "power/events/energy.scale": "5.0e-9", "power/events/energy.unit": "Joules"}
BOARDS = "qemu-s390x", full("qemu-arm"), full("qemu-x86_64")
# The kernel's watchdog would visit the CPU every few seconds.
ISOLATED = "isolcpus=1 irqaffinity=0 nosoftlockup"


@contextlib.contextmanager
def second_agent(guest, launcher="{}"):
    """Yields the options that reach it."""
    line = "tracewire-agent --listen tcp://:4824 --key-file /tmp/user.key"
    agent = guest.start(f"cp {KEY_FILE} /tmp/user.key; chown user /tmp/user.key; "
                        + launcher.format(line))
    guest.wait_for_port(4824, agent)
    yield agent, ("-t", f"tcp://127.0.0.1:{guest.ports[4824]}", "--key-file", guest.key_file)
    agent.signal()
    assert agent.wait().returncode == 0


@contextlib.contextmanager
def substitute_sysfs(guest, files):
    guest.run(f"mount -t tmpfs none {PMUS}; cd {PMUS}; " + "; ".join(
        f"mkdir -p {path.rpartition('/')[0]}; echo {text} >{path}" for path, text in files.items()))
    yield
    guest.run(f"umount {PMUS}")


@pytest.fixture
def mixed(guest):
    launcher = f"exec {guest.build('other_pmus.c')} $(which taskset) 3 {{}}"
    with substitute_sysfs(guest, SYSFS), second_agent(guest, launcher) as (_, target):
        yield target


def on_both(guest, rounds=4):
    program = guest.build("pipeline.c")
    return "--", "sh", "-c", f"taskset 1 {program} {rounds}; taskset 2 {program} {2 * rounds}"


def by_name(rows):
    return {(row["event"], row["cluster"]) if "cluster" in row else row["event"]: row
            for row in rows}


def about(row):
    return pytest.approx(row["value"], rel=0.05)


@on(*BOARDS)
def test_every_cluster_is_counted_and_none_is_scaled(guest, tracewire, mixed):
    events = "-e", "task-clock,page-faults,cycles,{r11,branches},instructions,big/ticks/"
    rows = by_name(tracewire.jsonl("stat", *mixed, *events, *on_both(guest)))
    assert rows["cycles"]["value"] == about(rows["task-clock"])
    assert rows["r11"]["value"] == about(rows["task-clock"])
    assert rows["branches"]["value"] + rows["big/ticks/"]["value"] == about(rows["task-clock"])
    assert {name: row["only_cpus"] for name, row in rows.items() if "only_cpus" in row} == {
        "branches": "0", "instructions": "1", "big/ticks/": "1"}
    assert not any(row["scaled"] for row in rows.values())

    rows = by_name(tracewire.jsonl("stat", *mixed, *events, "--per-cluster", *on_both(guest)))
    for cluster in ("little", "big"):
        assert rows["cycles", cluster]["value"] == about(rows["task-clock", cluster])
    assert rows["instructions", "big"]["value"] == rows["page-faults", "big"]["value"] > 0
    assert "no such counter" in rows["instructions", "little"]["missing"]


@on(full("qemu-x86_64"))
def test_a_baseline_is_matched_by_cluster_and_keeps_fractions(guest, tracewire, mixed):
    options = "stat", *mixed, "-e", "cycles,power/energy/", "--per-cluster"
    tracewire(*options, "--format", "jsonl", "-o", "old.jsonl", *on_both(guest))
    old = by_name(map(json.loads, (tracewire.folder / "old.jsonl").read_text().splitlines()))
    new = by_name(tracewire.jsonl(*options, "--baseline", "old.jsonl", *on_both(guest)))
    for key in (("cycles", "little"), ("cycles", "big")):
        assert new[key]["change"]["old"] == old[key]["value"]
    assert [new["power/energy/"]["change"][side] for side in ("old", "new")] == pytest.approx(
        [1000 * rows["power/energy/"]["value"] for rows in (old, new)], abs=1)
    text = tracewire(*options, *on_both(guest)).stdout
    assert re.search(r"(?m)^little +[\d,]+ +cycles\nbig +[\d,]+ +cycles$", text), text


@on(*BOARDS)
def test_an_uncore_counts_for_the_whole_system_in_its_unit(guest, tracewire, mixed):
    arguments = "stat", *mixed, "-e", "power/energy/,task-clock", "-C", 0, "--", "sleep", 1
    rows = by_name(tracewire.jsonl(*arguments))
    energy = rows["power/energy/"]
    assert (energy["unit"], energy["system_wide"], energy["scaled"]) == ("Joules", True, False)
    assert energy["value"] == pytest.approx(energy["raw"] * 5e-9)
    assert 5 <= energy["value"] <= 5.05 * rows["elapsed"]["value"] / 1e9
    assert "system_wide" not in rows["task-clock"]
    assert re.search(r"\d\.\d{3} Joules power/energy/ +\(whole system\)",
                     tracewire(*arguments).stdout)
    assert "`tracewire stat` counts it" in tracewire(
        "record", *mixed, "-e", "power/energy/", "--", "true", status=1).stderr


@on(full("qemu-s390x"), *BOARDS[1:])
def test_samples_come_from_every_cluster_or_it_says_so(guest, tracewire, mixed):
    def sampled(*events):
        result = tracewire("record", *mixed, "--call-graph", "no", *events, *on_both(guest))
        return result.stderr, {(record["event"], record["cpu"])
                               for record in tracewire.jsonl("report")
                               if ":" not in record.get("event", ":")}

    assert sampled()[1] == {("cpu-clock", 0), ("cpu-clock", 1)}
    warnings, places = sampled("-e", "cycles,branches")
    assert places == {("cycles", 0), ("cycles", 1), ("branches", 0)}
    assert re.findall(r"without (\w+) on CPU (\d)", warnings) == [("branches", "1")]


@on(full("qemu-arm64"))
def test_a_real_pmu_s_turns_are_told_from_time_elsewhere(guest, tracewire):
    """The emulated PMU counts one cycle a nanosecond."""
    clock, cycles = tracewire.jsonl("stat", *guest.target, "-C", 0, "-e", "task-clock,cycles",
                                    *on_both(guest, 10))[:2]
    assert not cycles["scaled"] and 0.5 < cycles["value"] / clock["value"] < 1.5
    kind = guest.run(f"cat {PMUS}/armv8_pmuv3/type").stdout.strip()
    with substitute_sysfs(guest, {**SYSFS, "little/type": kind, "big/type": kind}):
        rows = tracewire.jsonl("stat", *guest.target, "--per-cluster", "-e",
                               "task-clock" + ",r11" * 14, *on_both(guest, 30))[:30]
    for row, clock in zip(rows[2:], rows[:2] * 14):
        assert row["cluster"] == clock["cluster"] and row["scaled"]
        assert 0.5 < row["value"] / clock["value"] < 1.5


@on(Spec("qemu-arm64", cpus=12, cmdline="maxcpus=1"),
    full(Spec(kernel="6.1", cmdline="possible_cpus=128 maxcpus=1")))
def test_an_ordinary_user_needs_rings_only_for_online_cpus(guest, tracewire):
    online = int(guest.run("grep -c ^cpu[0-9] /proc/stat").stdout)
    assert guest.run("cat /sys/devices/system/cpu/possible").stdout in ("0-11\n", "0-127\n")
    program = guest.build("pipeline.c")
    paranoia = guest.run("sysctl -n kernel.perf_event_paranoid").stdout.strip()
    guest.run("sysctl kernel.perf_event_paranoid=2")
    with second_agent(guest, "ulimit -l 1024; exec su user -c 'exec {}'") as (agent, target):
        def rings():
            return guest.run(f"cat /proc/{agent.pid}/maps").stdout.count("[perf_event]")

        with recording(tracewire, *target, "-e", "cpu-clock", "--", "sh", "-c",
                       f"until [ -e /tmp/online ]; do sleep 0.1; done; taskset 2 {program} 4"
                       ) as process:
            assert rings() == 2 * online
            guest.run(f"echo 1 >{CPU_1}")
            wait_until(lambda: rings() == 2 * online + 2, "the new CPU's rings")
            guest.run("touch /tmp/online")
            ended(process)
    guest.run(f"sysctl kernel.perf_event_paranoid={paranoia}; rm /tmp/online; echo 0 >{CPU_1}")
    assert [(loss["cause"], loss["cpu"]) for loss in losses(tracewire.jsonl("report"))] == [
        ("late-attach", 1)]
    assert "pipeline" in tracewire("report", "--cpu", 1).stdout


@contextlib.contextmanager
def spinner(guest, cpu, runtime=-1):
    """By default nothing throttles it, so no other task gets that CPU."""
    share = f"/sys/kernel/debug/sched/fair_server/cpu{cpu}/runtime"
    guest.run("mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug; "
              f"sysctl kernel.sched_rt_runtime_us={runtime}; [ ! -e {share} ] || echo 0 >{share}")
    job = guest.start(f"exec {guest.build('spinner.c')} {cpu}")
    wait_until(lambda: guest.run(f"cat /proc/{job.pid}/comm").stdout == "spinning\n", "the spinner")
    yield job.pid
    job.signal("KILL")
    job.wait()
    guest.run("sysctl kernel.sched_rt_runtime_us=950000; "
              f"[ ! -e {share} ] || echo 50000000 >{share}")


def overrun_to_the_end(guest, tracewire, target, agent, pid):
    """The agent is held until its ring is full and it has been told to stop. Gives the losses."""
    with recording(tracewire, *target, "-e", "cpu-clock", "-g", "--buffer-size", "256K",
                   "-p", pid) as process:
        guest.run(f"kill -STOP {agent.pid}; ticks() {{ cut -d' ' -f14 /proc/{pid}/stat; }}; "
                  "end=$(($(ticks) + 30)); until [ $(ticks) -ge $end ]; do sleep 0.1; done")
        process.send_signal(signal.SIGINT)
        guest.run(f"kill -TERM {agent.pid}; kill -CONT {agent.pid}")
        ended(process)
    return [loss for loss in losses(tracewire.jsonl("report")) if loss["cause"] == "perf-overrun"]


@on(Spec(cmdline=ISOLATED), full(Spec(kernel="6.1", cmdline=ISOLATED)),
    full(Spec("qemu-s390x", cmdline=ISOLATED)), full(Spec("qemu-arm", cmdline=ISOLATED)))
def test_a_spinner_on_an_isolated_cpu_is_recorded_and_never_disturbed(guest, tracewire):
    guest.state()
    # Before Linux 6.7 the first use of any event has each CPU grow the top-level buffer.
    guest.run("echo 0 >/sys/kernel/tracing/events/enable")
    before = guest.state()
    with second_agent(guest, "exec taskset 2 {}") as (agent, target):
        allowed = "grep", "Cpus_allowed_list", "/proc/self/status"
        assert tracewire("record", *target, "-e", "cpu-clock", "--", *allowed).stdout.endswith(
            "\t1\n")
        assert "Cpus_allowed_list:\t0" in guest.run(f"cat /proc/{agent.pid}/status").stdout
        # Unthrottled, it starves that kernel's ksoftirqd, and RCU stalls.
        throttled = guest.spec.kernel == "6.1"
        with spinner(guest, 1, 950000 if throttled else -1) as pid:
            tracewire("record", *target, "-a", "-d", 1)
            records = tracewire.jsonl("report", "--cpu", 1)
            names = {record["comm"] for record in records if "comm" in record}
            assert "spinning" in names and (throttled or len(names) == 1)
            assert any("stack" in record for record in records)
            assert guest.state() == before
            last = overrun_to_the_end(guest, tracewire, target, agent, pid)[-1]
            assert last["cpu"] == 1 and not last.get("count")


@on(full("qemu-x86_64"), full("qemu-s390x"))
def test_a_spinner_on_an_ordinary_cpu_does_not_hold_the_agent(guest, tracewire):
    with second_agent(guest, "exec {}") as (agent, target), spinner(guest, 1) as pid:
        assert overrun_to_the_end(guest, tracewire, target, agent, pid)[-1]["cpu"] == 1


@on("qemu-s390x")
def test_a_loss_at_the_very_end_is_counted_where_the_agent_may_run(guest, tracewire):
    busy = guest.start("exec taskset 2 sh -c 'while :; do :; done'")
    with second_agent(guest, "exec {}") as (agent, target):
        assert overrun_to_the_end(guest, tracewire, target, agent, busy.pid)[-1]["count"] > 0
    busy.signal("KILL")
    busy.wait()
