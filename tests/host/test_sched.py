"""`sched` on schedules whose answers are known."""

import random
from collections import Counter, defaultdict

import pytest

from scenario import BLOCKED, EXITED, IN_IRQ, MS, RUNNABLE, SLEEPING, START, US, Machine, save

NAMES = {10: "audio", 20: "hog", 30: "other"}


@pytest.fixture
def sched(tracewire, tmp_path):
    def run(*machines, options=()):
        rows = defaultdict(list)
        for row in tracewire.jsonl("sched", save(tmp_path / "trace.twr", *machines), *options):
            rows[row["type"]].append(row)
        return rows, {row["tid"]: row for row in rows["task"]}
    return run


def part(row, *keys):
    return tuple(row.get(key) for key in keys)


def blame(shares):
    return {share.get("comm", share.get("name")): share["duration"] for share in shares}


def delayed_audio():
    """Woken by an interrupt at 11 ms, audio waits until 16 ms behind hog and a softirq."""
    board = Machine(names=NAMES)
    board.switch(0, 0, 10)
    board.switch(2 * MS, 0, 20, SLEEPING)
    board.event(10 * MS, 0, "irq:irq_handler_entry", 5, b"snd")
    board.wake(11 * MS, 0, 10, flags=IN_IRQ)
    board.wake(11 * MS + US, 0, 10, event="sched:sched_wakeup", flags=IN_IRQ)
    board.event(12 * MS, 0, "irq:irq_handler_exit", 5)
    board.event(12 * MS, 0, "irq:softirq_entry", 3)
    board.event(13 * MS, 0, "irq:softirq_exit", 3)
    board.switch(16 * MS, 0, 10)
    board.switch(17 * MS, 0, 20, BLOCKED)
    board.switch(18 * MS, 0, 0, EXITED)
    board.switch(20 * MS, 0, 30)
    return board


def test_times_and_blame(sched):
    rows, tasks = sched(delayed_audio())
    assert part(tasks[10], "comm", "run", "runnable", "sleep", "blocked", "switches") == \
        ("audio", 3 * MS, 5 * MS, 12 * MS, 3 * MS, 2)
    assert part(tasks[20], "run", "runnable", "sleep", "waits", "wakeups") == (15 * MS, MS, 0, 1, 0)
    assert [part(row, "cpu", "tasks", "irq", "softirq", "idle", "switches", "interrupts")
            for row in rows["cpu"]] == [(0, 15 * MS, 2 * MS, MS, 2 * MS, 6, 1)]
    [worst] = rows["wakeup"]
    assert part(worst, "tid", "time", "latency") == (10, START + 11 * MS, 5 * MS)
    assert worst["waker"] == {"kind": "irq", "name": "irq snd"}
    assert blame(worst["instead"]) == {"hog": 3 * MS, "irq snd": MS, "softirq NET_RX": MS}


def test_handlers_that_share_a_line_keep_their_names(sched):
    board = Machine(names=NAMES)
    board.switch(0, 0, 20)
    board.wake(MS, 0, 10)
    for start, end, name in (2, 3, b"usb"), (3, 5, b"snd"):
        board.event(start * MS, 0, "irq:irq_handler_entry", 5, name)
        board.event(end * MS, 0, "irq:irq_handler_exit", 5)
    board.switch(5 * MS, 0, 10)
    [worst] = sched(board)[0]["wakeup"]
    assert blame(worst["instead"]) == {"hog": MS, "irq usb": MS, "irq snd": 2 * MS}


def test_selectors_narrow_the_answer_but_not_the_explanation(sched):
    rows, tasks = sched(delayed_audio(), options=["--comm", "audio"])
    assert list(tasks) == [10] and "hog" in blame(rows["wakeup"][0]["instead"])
    rows, tasks = sched(delayed_audio(), options=["--time", "1.014000000,1.016500000"])
    assert part(tasks[10], "run", "runnable", "sleep", "latency_max") == \
        (MS // 2, 2 * MS, 0, 5 * MS)
    assert rows["summary"][0]["duration"] == 2500 * US


def test_a_wait_follows_its_task_to_another_cpu(sched):
    board = Machine(names=NAMES)
    board.switch(0, 0, 20)
    board.switch(0, 1, 30)
    board.wake(MS, 0, 10)
    board.event(3 * MS, 0, "sched:sched_migrate_task", 10, 0, 1)
    board.switch(4 * MS, 1, 10)
    assert blame(sched(board)[0]["wakeup"][0]["instead"]) == {"hog": 2 * MS, "other": MS}


def test_a_wakeup_that_overtakes_the_switch_is_no_sleep(sched):
    board = Machine(names=NAMES)
    board.switch(0, 0, 10)
    board.wake(MS, 1, 10, onto=0)
    board.switch(2 * MS, 0, 0, SLEEPING)
    board.switch(3 * MS, 0, 10)
    assert part(sched(board)[1][10], "run", "runnable", "sleep") == (2 * MS, MS, 0)


def test_lost_events_invent_no_latency(sched):
    board = Machine(names=NAMES)
    board.switch(0, 0, 20)
    board.wake(MS, 0, 10)
    board.lose(90 * MS, 0, 500)
    board.switch(91 * MS, 0, 10)
    board.switch(92 * MS, 0, 0, SLEEPING)
    rows, tasks = sched(board)
    assert not rows["wakeup"] and tasks[10]["runnable"] == 0
    assert rows["cpu"][0]["unknown"] == 89 * MS


def test_a_reused_number_is_another_task(sched):
    board = Machine()
    for start in (0, 10 * MS):
        board.wake(start, 0, 7, event="sched:sched_wakeup_new")
        board.switch(start + MS, 0, 7)
        board.switch(start + 3 * MS, 0, 0, EXITED)
    assert [part(row, "tid", "run", "sleep") for row in sched(board)[0]["task"]] == \
        [(7, 2 * MS, 0)] * 2


def symbolic(field, value, name):
    return f'__print_symbolic(REC->{field}, {{ {value}, "{name}" }})'


HYPERVISORS = {
    "x86": ("kvm:kvm_entry", "kvm:kvm_exit", "exit_reason:i",
            f'"vcpu 0 reason %s rip 0", {symbolic("exit_reason", 1, "io")}', (1,), "io"),
    "arm64": ("kvm:kvm_entry", "kvm:kvm_exit", "ret:i esr_ec:i",
              f'"TRAP: HSR_EC: 0x%04x (%s), PC: 0", REC->esr_ec, {symbolic("esr_ec", 1, "WFx")}',
              (2, 1), "TRAP: HSR_EC: 0x0001 (WFx)"),
    "s390x": ("kvm:kvm_s390_sie_enter", "kvm:kvm_s390_sie_exit", "icptcode:i",
              f'"00[0-0]: exit sie icptcode 4 (%s)", {symbolic("icptcode", 4, "Instruction")}',
              (4,), "Instruction"),
}


@pytest.mark.parametrize("arch", HYPERVISORS)
def test_a_guest_task_is_split_by_what_the_host_did(sched, tracewire, arch):
    entry, leave, fields, text, values, reason = HYPERVISORS[arch]
    host = Machine("host", names={50: "vcpu", 20: "hog"},
                   events={entry: ("vcpu:i", '"vcpu"'), leave: (fields, text)})
    guest = Machine("guest", cpus=1, names={10: "server"})
    guest.run_under(0, 50)
    host.switch(0, 1, 50)
    host.event(0, 1, entry, 0)
    guest.switch(MS, 0, 10)
    host.event(3 * MS, 1, leave, *values)
    host.switch(4 * MS, 1, 20)
    host.switch(9 * MS, 1, 50)
    host.event(10 * MS, 1, entry, 0)
    guest.switch(11 * MS, 0, 0, SLEEPING)
    host.event(12 * MS, 1, leave, *values)
    rows, _ = sched(host, guest)
    [task], [vcpu] = rows["guest_task"], rows["vcpu"]
    assert part(task, "comm", "duration", "running", "exits") == \
        ("server", 10 * MS, 3 * MS, {reason: 2 * MS})
    assert blame(task["preempted_by"]) == blame(vcpu["preempted_by"]) == {"hog": 5 * MS}
    assert part(vcpu, "target", "host_tid", "duration") == ("guest", 50, 12 * MS)
    output = tracewire("sched").stdout
    assert "host: " in output and "guest: " in output and "preempted by: hog-20 50.0%" in output


def test_guest_time_that_the_host_did_not_record_is_left_out(sched):
    host, guest = Machine("host"), Machine("guest", cpus=1)
    guest.run_under(0, 50)
    for time in range(0, 100 * MS, 10 * MS):
        guest.switch(time, 0, 10)
        guest.switch(time + 10 * MS, 0, 0)
    host.switch(25 * MS, 0, 50)
    host.switch(65 * MS, 0, 0, SLEEPING)
    [task] = sched(host, guest)[0]["guest_task"]
    assert part(task, "duration", "running") == (40 * MS, 40 * MS)


@pytest.mark.parametrize("seed", range(3))
def test_a_simulated_scheduler_is_recovered_exactly(sched, seed):
    chance, board = random.Random(seed), Machine(cpus=4)
    state, since = {tid: "sleep" for tid in range(1, 13)}, Counter()
    totals, latencies, woken, now = Counter(), [], set(), 0

    def enter(tid, new):
        totals[tid, state[tid]] += now - since[tid]
        state[tid], since[tid] = new, now

    for cpu in range(4):
        board.switch(0, cpu, 0)
    for _ in range(5000):
        now += chance.randrange(1, 50 * US)
        cpu, tid = chance.randrange(4), chance.choice([0, *state])
        if state.get(tid) == "sleep":
            board.wake(now, cpu, tid)
            enter(tid, "runnable")
            woken.add(tid)
        elif state.get(tid) != "run":
            leaving, how = board.current[cpu], chance.choice([RUNNABLE, SLEEPING])
            board.switch(now, cpu, tid, how)
            if leaving:
                enter(leaving, "sleep" if how == SLEEPING else "runnable")
            if tid in woken:
                woken.remove(tid)
                latencies.append(now - since[tid])
            if tid:
                enter(tid, "run")
    now = max(board.last_time.values())
    for tid in state:
        enter(tid, None)
    rows, tasks = sched(board)
    assert totals == {(tid, key): row[key] for tid, row in tasks.items()
                      for key in ("run", "runnable", "sleep")}
    latencies.sort()
    assert [row["latency"] for row in rows["wakeup"]] == latencies[:-6:-1]
    assert rows["summary"][0]["latency_p90"] == \
        pytest.approx(latencies[-(-len(latencies) * 9 // 10) - 1], rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_nonsense_never_adds_up_to_more_than_the_time(sched, tracewire, seed):
    chance, board = random.Random(seed), Machine(cpus=3)
    for now in range(0, 3000 * US, US):
        cpu, tid = chance.randrange(3), chance.choice([-1, 0, 1, 2, 3, 2**31 - 1])
        chance.choice([
            lambda: board.switch(now, cpu, tid, chance.randrange(0x800)),
            lambda: board.switch(now, cpu, tid),
            lambda: board.wake(now, cpu, tid, onto=chance.randrange(-5, 9000)),
            lambda: board.event(now, cpu, "sched:sched_migrate_task", tid, tid, -7),
            lambda: board.event(now, cpu, "irq:irq_handler_entry", 1, b"\x1b[2J"),
            lambda: board.event(now, cpu, "irq:irq_handler_exit", 1),
            lambda: board.event(now, cpu, "irq:softirq_exit", 1),
            lambda: board.event(now, cpu, "irq:softirq_entry", 1),
            lambda: board.current.update({cpu: tid}),
            lambda: now % 70 or board.lose(now, cpu - 1, 1),
        ])()
    rows, _ = sched(board)
    assert rows["task"] and len(rows["cpu"]) == 3
    assert all(row["run"] + row["runnable"] + row["sleep"] <= 3 * MS for row in rows["task"])
    assert all(sum(part(row, "tasks", "irq", "softirq", "idle", "unknown")) <= 3 * MS
               for row in rows["cpu"])
    assert "\x1b" not in tracewire("sched").stdout
    tracewire("export", "--to", "html", "-o", "report.html")


def test_a_file_without_switches_says_what_to_record(tracewire, tmp_path):
    board = Machine()
    board.wake(0, 0, 10)
    assert "-e sched" in tracewire("sched", save(tmp_path / "a.twr", board), status=1).stderr


@pytest.mark.parametrize("name", ["s390x-events.twr", "arm-events.twr",
                                  "public/arm32-hmp-sched.dat", "public/arm64-sched-load.dat"])
def test_real_files_account_for_every_switch(tracewire, real, name):
    rows = tracewire.jsonl("sched", real(name))
    cpus = [row for row in rows if row["type"] == "cpu"]
    switches = tracewire.jsonl("report", "-e", "sched_switch", real(name))
    assert sum(row["switches"] for row in cpus) == sum(row["type"] == "event" for row in switches)
    run = sum(row["run"] for row in rows if row["type"] == "task")
    assert 0 < sum(row["tasks"] for row in cpus) <= run
