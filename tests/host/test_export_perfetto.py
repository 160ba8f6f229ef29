"""The Perfetto export, as Perfetto's own trace processor reads it."""

import pytest

from perfetto import Trace
from real_recordings import overruns, sysroot_of
from scenario import IN_IRQ, IN_SOFTIRQ, MS, SLEEPING, START, US, Machine, hotplug, save
from tracedat import TraceDat

NAMES = {10: "audio", 20: "hog", 30: "other"}
STATES = (f"select (ts - {START}) / {US}, state from thread_state join thread using (utid) "
          "where tid = {} order by ts, thread_state.id")
GAPS = (f"select track.name, slice.name, (ts - {START}) / {MS}, dur / {MS} from slice "
        "join track on track.id = track_id where track.name glob '*gaps'")


@pytest.fixture
def load(tracewire, tmp_path):
    return lambda *machines: Trace(tracewire, save(tmp_path / "trace.twr", *machines))


@pytest.mark.parametrize("name", ["s390x-events.twr", "arm-events.twr",
                                  "public/arm64-sched-load.dat"])
def test_events_and_states_of_real_kernels(tracewire, real, name):
    with Trace(tracewire, real(name)) as trace:
        assert trace.problems() == {}
        records = trace.check_records()
        assert trace.check_states() or name.startswith("public")
        texts = {(record["time"], record["event"], record["text"]) for record in records}
        assert texts >= set(trace.rows("select ts, name, string_value from slice "
                                       "join args using (arg_set_id) where key = 'debug.text'"))


@pytest.mark.parametrize("name", ["s390x-events.twr", "arm-events.twr"])
def test_perfetto_pairs_interrupts_as_spans_does(tracewire, real, name):
    with Trace(tracewire, real(name)) as trace:
        assert trace.check_spans()["softirq"] > 10


def test_overlapping_requests_and_nested_calls_keep_their_lengths(load):
    request = ("dev:i sector:q nr_sector:i rwbs:16s", '"%d", REC->dev')
    board = Machine(names=NAMES, events={
        "block:block_rq_issue": request, "block:block_rq_complete": request,
        "kprobe:f": ("__probe_ip:q", '"in"'), "kprobe:f__return": ("__probe_ret_ip:q", '"out"')})
    board.current[1] = 10
    for step in range(6):
        event = "block:block_rq_issue" if step < 3 else "block:block_rq_complete"
        board.event(10 * step**2, 0, event, 0, step % 3, 8, b"R")
        board.event(10 * step**2, 1, "kprobe:f" if step < 3 else "kprobe:f__return", 1)
    with load(board) as trace:
        assert trace.problems() == {}
        assert trace.check_spans() == {"block": 3, "function": 3}


def test_stacks_are_accepted(load):
    board = Machine()
    board.sample(0, 0, 10, ("main", "load", "copy"))
    board.sample(MS, 1, 20, ("main", *["recurse"] * 100))
    with load(board) as trace:
        assert trace.problems() == {}
        assert trace.samples() == [(START, 10, ["copy", "load", "main"]),
                                   (START + MS, 20, ["recurse"] * 100 + ["main"])]


def test_real_samples_keep_their_stacks(tracewire, real):
    with Trace(tracewire, real("s390x-stacks.twr"), "--sysroot", sysroot_of("s390x")) as trace:
        assert trace.problems() == {}
        trace.check_records()
        assert any("main" in stack for _, _, stack in trace.samples())


@pytest.mark.parametrize("event", ["sched_waking", "sched_wakeup", "sched_wakeup_new"])
@pytest.mark.parametrize("flags", [0, IN_IRQ, IN_SOFTIRQ])
def test_each_kind_of_wakeup_makes_a_thread_runnable(load, event, flags):
    board = Machine(names=NAMES)
    board.switch(0, 0, 20)
    board.wake(100 * US, 0, 10, event=f"sched:{event}", flags=flags)
    board.switch(300 * US, 0, 10)
    board.switch(400 * US, 0, 20, SLEEPING)
    with load(board) as trace:
        assert trace.problems() == {}
        assert trace.rows(STATES.format(10)) == [(100, "R"), (300, "Running"), (400, "S")]
        assert trace.rows("select tid, irq_context from thread_state join thread "
                          "on thread.utid = waker_utid") == [(20, bool(flags))]
        assert len(trace.check_states()) == 1


def test_awkward_wakeups(load):
    board = Machine(names=NAMES)
    board.current[0] = 20
    board.wake(0, 0, 10, onto=1, flags=IN_IRQ)  # before any switch
    board.switch(10 * US, 1, 10)
    board.wake(20 * US, 0, 10, onto=1)  # before it has left its CPU
    board.switch(30 * US, 1, 0, SLEEPING)
    board.switch(40 * US, 1, 10)
    board.switch(50 * US, 1, 30, SLEEPING)
    board.wake(50 * US, 1, 10)  # at the very time of a switch
    board.wake(55 * US, 1, 10, event="sched:sched_wakeup")  # the same wake-up again
    board.switch(60 * US, 1, 10)
    with load(board) as trace:
        assert trace.problems() == {}
        assert trace.rows("select tid from thread_state join thread on thread.utid = waker_utid "
                          "order by ts") == [(0,), (20,), (30,)]
        assert len(trace.check_states()) == 3


def test_a_waker_is_right_without_its_switches(tracewire, tmp_path):
    board = Machine(names=NAMES)
    board.current[0] = 20
    board.switch(0, 0, 30)
    board.switch(MS, 0, 20, SLEEPING)
    board.wake(2 * MS, 0, 10)
    with Trace(tracewire, save(tmp_path / "trace.twr", board), "--pid", 20) as trace:
        assert trace.rows("select tid from thread_state join thread "
                          "on thread.utid = waker_utid") == [(20,)]


@pytest.mark.parametrize("returns", [False, True])
def test_an_offline_cpu_is_not_busy(load, returns):
    with load(hotplug(returns)) as trace:
        assert trace.problems() == {}
        assert trace.rows(STATES.format(20)) == [(10000, "Running"), (10000, "S")]
        assert trace.rows(GAPS) == [("CPU 1 gaps", "offline", 10, 50 if returns else 90)]
        trace.check_states()


def test_a_loss_ends_what_is_known(load):
    board = Machine(names=NAMES)
    board.switch(0, 0, 20)
    board.wake(MS, 0, 30)
    board.lose(5 * MS, 0, 7)
    board.current[0] = 10
    board.switch(6 * MS, 0, 0, SLEEPING)
    with load(board) as trace:
        assert trace.problems() == {"ftrace_cpu_has_data_loss": 1, "task_state_invalid": 1}
        assert trace.rows(STATES.format(20)) == [(0, "Running"), (1000, None)]
        assert trace.rows(GAPS) == [("CPU 0 gaps", "unknown", 1, 4)]


def test_losses_carry_over(tracewire, real):
    with Trace(tracewire, real("s390x-lost.twr")) as trace:
        assert sorted(trace.rows(
            "select track.name, extract_arg(slice.arg_set_id, 'debug.count') from slice "
            "join track on track.id = track_id where slice.name glob 'lost*'")) == [
                (f"CPU {cpu} losses", count) for cpu, count in enumerate(overruns())]
        assert trace.rows("select idx from stats where name = 'ftrace_cpu_has_data_loss' "
                          "and value") == [(0,), (1,)]


def test_markers_are_slices_counters_and_printable_instants(tracewire, tmp_path):
    markers = [(1000, "B|77|work"), (2000, "a\x1b[2J"), (2500, "C|77|depth|4"), (3000, "E|77")]
    with Trace(tracewire, TraceDat({"": [(2, markers)]}).write(tmp_path / "in.dat")) as trace:
        assert trace.problems() == {}
        assert trace.rows("select ts, dur, slice.name, thread.name from slice join thread_track "
                          "on thread_track.id = track_id join thread using (utid) order by ts") == [
            (1000, 2000, "work", "worker"), (2000, 0, r"a\x1b[2J", "worker")]
        assert trace.rows("select ts, value from counter") == [(2500, 4)]


@pytest.mark.parametrize("name", ["arm-graph", "s390x-graph"])
def test_calls_are_nested_slices(tracewire, real, name):
    path = real(f"{name}.twr")
    exits = {(record["text"].split()[2], record["time"], record["fields"]["depth"])
             for record in tracewire.jsonl("report", path, "-e", "funcgraph_exit")}
    assert len(exits) > 500
    with Trace(tracewire, path) as trace:
        assert trace.problems() == {}
        assert set(trace.rows("select name, ts + dur, depth from slice")) >= exits


def test_selecting_other_events_leaves_the_calls_out(tracewire, real):
    inputs = real("arm-graph.twr"), real("s390x-gaps.twr")
    with Trace(tracewire, *inputs, "-e", "ftrace:print") as trace:
        assert trace.rows("select distinct dur from slice") == [(0,)]


def test_group_counters_get_tracks(tracewire, real):
    path = real("arm-group.twr")
    with Trace(tracewire, path) as trace:
        assert trace.problems() == {}
        assert sorted(trace.rows("select ts, name, value from counter join thread_counter_track "
                                 "track on track.id = track_id")) == sorted(
            (record["time"], *pair) for record in tracewire.jsonl("report", path)
            for pair in record["counters"].items()) != []


def test_each_target_is_a_machine(load):
    boards = [Machine(name, names={10: name}) for name in ("left", "right")]
    for number, board in enumerate(boards, 1):
        board.switch(0, 0, 10)
        board.wake(10 * US, 0, 20, flags=IN_IRQ)
        board.switch(number * MS, 0, 20, SLEEPING)
    with load(*boards) as trace:
        assert trace.problems() == {}
        assert trace.rows("select name, dur, machine_id is not null from sched join thread "
                          "using (utid) where tid = 10 order by dur") == [("left", MS, 0),
                                                                          ("right", 2 * MS, 1)]
        assert trace.rows("select count(*) from thread_state where irq_context") == [(2,)]
