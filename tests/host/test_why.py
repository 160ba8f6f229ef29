"""`why` on schedules whose answers are known to the nanosecond."""

import random
from collections import Counter

import pytest

from scenario import (BLOCKED, EXITED, IN_IRQ, IN_SOFTIRQ, MS, RUNNABLE, SLEEPING, START, US,
                      Machine, save)

CONTROL, LOGGER, MEDIUM, PLAIN, WORKER = 10, 20, 30, 40, 50
NAMES = {CONTROL: "control", LOGGER: "logger", MEDIUM: "medium", PLAIN: "plain",
         WORKER: "kworker/0:1"}
PRIORITIES = {CONTROL: 19, LOGGER: 89, MEDIUM: 49}
OUT_OF_WORK = 0x80
TIMER_CLOCK = 7 * 10**12
EVENTS = {
    "sched:sched_switch": ("prev_comm:16s prev_pid:i prev_prio:i prev_state:q next_comm:16s "
                           "next_pid:i next_prio:i", '"switch"'),
    "sched:sched_waking": ("comm:16s pid:i prio:i target_cpu:i", '"wake"'),
    "timer:hrtimer_start": ("hrtimer:q expires:q mode:i", '"start"'),
    "timer:hrtimer_expire_entry": ("hrtimer:q now:q function:i name:16s",
                                   '"function=%s now=0", REC->name'),
    "timer:hrtimer_expire_exit": ("hrtimer:q", '"exit"'),
    "block:block_rq_complete": ("dev:i", '"done"'),
    "workqueue:workqueue_execute_start": ("function:i", '"work struct 0: function sync_fn"'),
    "kprobe:throttle_cfs_rq": ("ip:q", '"throttle"'),
    "power:cpu_idle": ("state:i", '"idle"'),
}


class Board(Machine):
    def __init__(self, name="board", cpus=2):
        super().__init__(name, cpus, names=NAMES, events=EVENTS)

    def switch(self, time, cpu, to, state=RUNNABLE):
        tid = self.current[cpu]
        self.event(time, cpu, "sched:sched_switch", self.comm(tid), tid, PRIORITIES.get(tid, 120),
                   state, self.comm(to), to, PRIORITIES.get(to, 120))
        self.current[cpu] = to

    def wake(self, time, cpu, tid, onto=None, event="sched:sched_waking", flags=0):
        self.event(time, cpu, event, self.comm(tid), tid, PRIORITIES.get(tid, 120),
                   cpu if onto is None else onto, flags=flags)

    def set_timer(self, time, cpu, due, absolute=True):
        self.event(time, cpu, "timer:hrtimer_start", self.current[cpu], TIMER_CLOCK + due,
                   int(not absolute))

    def fire_timer(self, time, cpu, tid):
        self.event(time, cpu, "irq:irq_handler_entry", 1, b"tick", flags=IN_IRQ)
        self.event(time, cpu, "timer:hrtimer_expire_entry", tid, TIMER_CLOCK + time, 1,
                   b"hrtimer_wakeup", flags=IN_IRQ)
        self.wake(time, cpu, tid, flags=IN_IRQ)
        self.event(time, cpu, "timer:hrtimer_expire_exit", tid, flags=IN_IRQ)
        self.event(time, cpu, "irq:irq_handler_exit", 1, flags=IN_IRQ)

    def interrupt(self, time, cpu, length):
        self.event(time, cpu, "irq:irq_handler_entry", 5, b"eth0", flags=IN_IRQ)
        self.event(time + length, cpu, "irq:irq_handler_exit", 5, flags=IN_IRQ)


@pytest.fixture
def why(tracewire, tmp_path):
    def run(*machines, options=("--comm", "control")):
        rows = tracewire.jsonl("why", save(tmp_path / "trace.twr", *machines), *options)
        for row in rows:
            time = row["time"]
            for step in row["path"]:
                assert step["time"] == time and step["duration"] > 0
                time += step["duration"]
            assert time == row["time"] + row["duration"]
        assert [row["duration"] for row in rows] == sorted(row["duration"] for row in rows)[::-1]
        return rows
    return run


def steps(delay):
    """Each step's task, state, what ran instead, and milliseconds."""
    def instead(step):
        return step.get("instead", {}).get("comm") or step.get("instead", {}).get("name")

    return [(step["comm"], step["state"], instead(step), step["duration"] / MS)
            for step in delay["path"]]


def inversion(absolute=True):
    """control's timer is due at 10 ms and fires at 11. From 12 to 43 it waits for logger."""
    board = Board()
    board.switch(0, 0, CONTROL)
    board.set_timer(MS, 0, 10 * MS, absolute)
    board.switch(MS, 0, LOGGER, SLEEPING)
    board.switch(9 * MS, 0, MEDIUM)
    board.fire_timer(11 * MS, 0, CONTROL)
    board.switch(11 * MS + 500 * US, 0, CONTROL)
    board.switch(12 * MS, 0, MEDIUM, SLEEPING)
    board.interrupt(20 * MS, 0, MS)
    board.switch(41 * MS, 0, LOGGER, SLEEPING)
    board.wake(42 * MS, 0, CONTROL)
    board.switch(43 * MS, 0, CONTROL)
    board.switch(44 * MS, 0, LOGGER, EXITED)
    return board


def test_a_cycle_is_late_from_when_its_timer_was_due(why, tracewire):
    [delay] = why(inversion())
    assert (delay["time"], delay["findings"]) == (START + 10 * MS, ["priority-inversion"])
    assert (delay["policy"], delay["priority"]) == ("RT", 80)
    assert steps(delay) == [
        ("control", "timer-late", "medium", 1), ("control", "runnable", "medium", 0.5),
        ("control", "running", None, 0.5), ("logger", "runnable", "medium", 29),
        ("logger", "running", None, 1), ("control", "runnable", "logger", 1)]
    result = tracewire("why", "--worst", 1)
    assert result.stdout == """\
control-10 (RT 80) was delayed by 33.0 ms from 1.010000: priority inversion
   91%  control-10 (RT 80) waited for 30.0 ms
          logger-20 (RT 10) woke it
   88%    logger-20 (RT 10) was preempted by medium-30 (RT 50) for 29.0 ms: priority inversion
    9%  4 shorter causes
"""
    assert "`record --latency` would add: stacks\n" in result.stderr


def test_the_end_of_a_nap_is_a_delay_of_its_own(why):
    assert [row["duration"] / MS for row in why(inversion(absolute=False))] == [31, 1.5]


def test_sched_has_priorities_late_timers_and_preemptions(tracewire, tmp_path):
    rows = tracewire.jsonl("sched", save(tmp_path / "trace.twr", inversion()), "--worst", 1)
    [wakeup] = [row for row in rows if row["type"] == "wakeup"]
    [wait] = [row for row in rows if row["type"] == "preemption"]
    [task] = [row for row in rows if row["type"] == "task" and row["tid"] == CONTROL]
    assert (wakeup["tid"], wakeup["timer_late"], wakeup["latency"]) == (CONTROL, MS, 500 * US)
    assert (wait["tid"], wait["priority"], wait["latency"]) == (LOGGER, 10, 32 * MS)
    assert wait["instead"][0]["comm"] == "medium"
    assert (task["priority"], task["timer_latency_max"]) == (80, 1500 * US)


def test_a_range_is_explained_whole_although_its_waker_comes_later(why):
    [delay] = why(inversion(), options=["--comm", "control", "--time", "+0.005,+0.015"])
    assert (delay["time"], delay["duration"]) == (START + 5 * MS, 10 * MS)
    assert steps(delay)[0] == ("control", "sleep", None, 5)
    assert steps(delay)[-1] == ("logger", "runnable", "medium", 3)
    assert [row["comm"] for row in why(inversion(), options=["--time", "+0.0425,+0.0426"])] == \
        ["control"]


def test_waiting_for_work_is_a_delay_only_of_a_named_task(why):
    board = Board()
    board.switch(0, 0, CONTROL)
    board.switch(0, 1, PLAIN)
    board.switch(MS, 0, 0, SLEEPING)
    board.set_timer(MS, 1, 50 * MS)
    board.switch(MS, 1, 0, SLEEPING)
    board.fire_timer(50 * MS, 1, PLAIN)
    board.switch(50 * MS, 1, PLAIN)
    board.wake(51 * MS, 1, CONTROL, onto=0)
    board.switch(52 * MS, 0, CONTROL)
    assert steps(why(board)[0])[0] == ("plain", "sleep", None, 49)
    assert [(row["comm"], row["duration"]) for row in why(board, options=[])] == [("control", MS)]


def test_io_is_followed_through_a_work_item(why):
    board = Board()
    board.switch(0, 0, CONTROL)
    board.switch(0, 1, WORKER)
    board.switch(MS, 0, 0, BLOCKED)
    board.event(MS, 1, "workqueue:workqueue_execute_start", 1)
    board.switch(2 * MS, 1, 0, BLOCKED)
    board.event(20 * MS, 1, "block:block_rq_complete", 8 << 20 | 16, flags=IN_SOFTIRQ)
    board.wake(20 * MS, 1, WORKER, flags=IN_SOFTIRQ)
    board.switch(20 * MS, 1, WORKER)
    board.wake(21 * MS, 1, CONTROL, onto=0)
    board.switch(21 * MS + 1, 0, CONTROL)
    board.switch(22 * MS, 1, 0, OUT_OF_WORK)
    board.wake(90 * MS, 0, WORKER, onto=1)
    board.switch(90 * MS, 1, WORKER)
    delay, of_worker = why(board, options=[])
    assert steps(delay)[:3] == [("kworker/0:1", "running", None, 1),
                                ("kworker/0:1", "io", None, 18),
                                ("kworker/0:1", "running", None, 1)]
    assert (delay["findings"], delay["path"][1]["device"]) == (["slow-io"], "8:16")
    assert delay["waits"][0]["work"] == "sync_fn"
    assert of_worker["duration"] == 18 * MS


@pytest.mark.parametrize("count, length", [(1, 10 * MS), (100, 99 * US)])
def test_interrupts_delay_a_running_task(why, count, length):
    board = Board()
    board.switch(0, 0, CONTROL)
    for each in range(count):
        board.interrupt(MS + each * (length + US), 0, length)
    board.switch(50 * MS, 0, 0, EXITED)
    [delay] = why(board)
    assert (delay["findings"], delay["duration"]) == (["long-irq"], count * (length + US) - US)


@pytest.mark.parametrize("ran, expected", [(US, [14 * MS + 2 * US]), (MS, [10 * MS, 3 * MS, MS])])
def test_interrupts_beside_a_preemption_are_part_of_it(why, ran, expected):
    board = Board()
    board.switch(0, 0, CONTROL)
    board.interrupt(20 * MS - ran - 3 * MS, 0, 3 * MS)
    board.switch(20 * MS, 0, MEDIUM)
    board.switch(30 * MS, 0, CONTROL, SLEEPING)
    board.interrupt(30 * MS + ran, 0, MS)
    board.switch(50 * MS, 0, 0, EXITED)
    assert [delay["duration"] for delay in why(board)] == expected
    assert why(board, options=["--comm", "control", "--worst", 1])[0]["duration"] == expected[0]


def test_a_softirq_goes_on_after_a_preemption(why):
    board = Board()
    board.switch(0, 0, CONTROL)
    board.switch(MS, 0, MEDIUM)
    board.event(MS, 0, "irq:softirq_entry", 3, flags=IN_SOFTIRQ)
    board.event(9 * MS, 0, "sched:sched_switch", b"medium", MEDIUM, 9, RUNNABLE, b"plain", PLAIN, 0,
                flags=IN_SOFTIRQ)
    board.current[0] = PLAIN
    board.switch(10 * MS, 0, MEDIUM, SLEEPING)
    board.event(20 * MS, 0, "irq:softirq_exit", 3, flags=IN_SOFTIRQ)
    board.switch(20 * MS, 0, CONTROL, SLEEPING)
    assert [step[2:] for step in steps(why(board)[0])] == \
        [("softirq NET_RX", 8), ("plain", 1), ("softirq NET_RX", 10)]


@pytest.mark.parametrize("tid, idles_again, finding", [
    (CONTROL, False, "slow-idle-exit"), (CONTROL, True, "rt-throttling"),
    (PLAIN, True, "cgroup-throttling")])
def test_an_idle_cpu_is_slow_to_wake_unless_it_passes_the_task_over(why, tid, idles_again, finding):
    board = Board()
    board.switch(0, 1, LOGGER)
    board.switch(0, 0, tid)
    board.switch(MS, 0, 0, SLEEPING)
    board.event(MS, 0, "power:cpu_idle", 3)
    board.wake(MS + US, 1, tid, onto=0)
    if idles_again:
        board.interrupt(5 * MS, 0, US)
        board.event(6 * MS, 0, "power:cpu_idle", 3)
    board.event(20 * MS, 0, "power:cpu_idle", -1)
    board.switch(20 * MS, 0, tid)
    [delay] = why(board, options=["--pid", tid])
    assert (delay["findings"], delay["path"][-1]["idle_state"]) == ([finding], 3)


@pytest.mark.parametrize("throttled, state", [(WORKER, SLEEPING), (PLAIN, RUNNABLE)])
def test_a_throttle_after_a_wake_up_is_of_the_task_that_cannot_run(why, throttled, state):
    board = Board()
    board.switch(0, 0, WORKER)
    board.switch(US, 0, PLAIN, SLEEPING)
    board.wake(MS, 0, WORKER)
    board.event(MS, 0, "kprobe:throttle_cfs_rq", 0)
    board.switch(MS, 0, MEDIUM, state)
    board.event(20 * MS, 0, "timer:hrtimer_expire_entry", 1, TIMER_CLOCK, 2, b"dl_task_timer")
    board.switch(21 * MS, 0, WORKER, SLEEPING)
    board.switch(22 * MS, 0, PLAIN, SLEEPING)
    assert [row["tid"] for row in why(board, options=[])
            if "cgroup-throttling" in row["findings"]] == [throttled]


def test_lost_events_are_unknown(why):
    board = Board()
    board.switch(0, 0, CONTROL)
    board.switch(0, 1, LOGGER)
    board.switch(MS, 0, 0, SLEEPING)
    board.interrupt(5 * MS, 1, 0)
    board.lose(25 * MS, 1, 1000)
    board.wake(30 * MS, 1, CONTROL, onto=0)
    board.switch(31 * MS, 0, CONTROL)
    [delay] = why(board)
    assert delay["findings"] == ["lost-events"]
    assert steps(delay) == [("logger", "running", None, 4), ("logger", "unknown", None, 20),
                            ("logger", "running", None, 5), ("control", "runnable", "idle", 1)]


def test_the_path_goes_on_into_the_host(why):
    host, guest = Board("host"), Board("guest", cpus=1)
    guest.run_under(0, PLAIN)
    host.switch(0, 1, PLAIN)
    guest.switch(MS, 0, CONTROL)
    guest.switch(2 * MS, 0, LOGGER, SLEEPING)
    host.switch(3 * MS, 1, MEDIUM)
    host.switch(13 * MS, 1, PLAIN, SLEEPING)
    guest.wake(14 * MS, 0, CONTROL)
    guest.switch(14 * MS, 0, CONTROL)
    host.switch(15 * MS, 1, 0, SLEEPING)
    [delay] = why(host, guest)
    assert delay["findings"] == ["host-preemption"]
    assert steps(delay) == [("logger", "running", None, 1), ("plain", "runnable", "medium", 10),
                            ("logger", "running", None, 1)]
    assert [step.get("target") for step in delay["path"]] == [None, "host", None]


@pytest.mark.parametrize("seed", range(3))
def test_paths_of_a_random_schedule_lead_to_whoever_ran(why, seed):
    """Tasks wake each other on one CPU, so a step that says who ran can be checked."""
    chance, board = random.Random(seed), Board(cpus=1)
    asleep, queue, ran = set(), list(range(101, 108)), {}
    board.switch(0, 0, 100)
    for time in range(1, 3000):
        ran[time - 1] = board.current[0]
        if asleep and (not queue or chance.random() < 0.3):
            queue.append(chance.choice(sorted(asleep)))
            asleep.remove(queue[-1])
            board.wake(time * US, 0, queue[-1])
        else:
            sleeps = chance.random() < 0.5
            (asleep.add if sleeps else queue.append)(board.current[0])
            board.switch(time * US, 0, queue.pop(0), SLEEPING if sleeps else RUNNABLE)
    delays = why(board, options=["--worst", 200, "--comm", "*"])
    states = Counter()
    for step in (step for delay in delays for step in delay["path"]):
        states[step["state"]] += 1
        first = (step["time"] - START) // US
        if step["state"] in ("running", "runnable"):
            assert {ran[time] for time in range(first, first + step["duration"] // US)} == \
                {step.get("instead", step)["tid"]}
    assert len(delays) == 200 and states["running"] > 200 and states["runnable"] > 200


def test_hostile_names_stay_text(tracewire, tmp_path):
    board = inversion()
    board.names[LOGGER] = "\x1b[2J\n"
    board.switch(45 * MS, 0, 0, SLEEPING)
    output = tracewire("why", save(tmp_path / "trace.twr", board)).stdout
    assert "\\x1b[2J\\n-20" in output and "\x1b" not in output


@pytest.mark.parametrize("name", ["x86_64-events.twr", "arm-events.dat", "s390x-events.data"])
def test_other_recordings_give_what_they_can(tracewire, real, name):
    wait = max(row.get("wait_max", 0) for row in tracewire.jsonl("sched", real(name)))
    assert tracewire.jsonl("why", real(name))[0]["duration"] >= wait > 0
    assert "--latency` would add: stacks" in tracewire("why", real(name)).stderr


def test_what_cannot_be_answered_says_so(tracewire, real):
    assert "record with --latency" in tracewire("why", real("s390x-gaps.twr"), status=1).stderr
    assert "no span" in tracewire("why", real("arm-events.twr"), "--span", "none").stderr
    assert "from 1 to" in tracewire("why", "--worst", 10001, status=2).stderr
