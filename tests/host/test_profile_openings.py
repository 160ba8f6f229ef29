"""Wall-clock time from before a thread's first scheduler event, on made-up recordings."""

import pytest

from profiles import folded
from scenario import CODE, MS, SLEEPING, START, Machine, message, save

KERNEL = 0x7FFF00000000
SYMBOLS = [(0, "syscall"), (0x100, "wait"), (0x140, "pipe_read"), (0x200, "wait"),
           (0x280, "_etext")]


def describe(board, time, tid, state, *kernel_stack, cpu=0):
    text = "".join(f"[<0>] {line}\n" for line in kernel_stack).encode()
    board.messages.append(message(text, thread_state={
        "time": START + time, "pid": 1, "tid": tid, "state": ord(state), "cpu": cpu,
        "has_stack": bool(text), "kernel_stack_size": len(text)}))


@pytest.fixture
def board():
    """`app` runs from 0 to 100 ms on the only CPU, unless a test says otherwise."""
    board = Machine(cpus=1, names={1: "app", 2: "other"})
    symbols = "".join(f"{KERNEL + offset:x} t {name}\n" for offset, name in SYMBOLS)
    board.messages.append(message(symbols.encode(), kernel_file={"kind": "KALLSYMS"}))
    board.switch(0, 0, 1)
    board.sample(MS, 0, 1, ("main",))
    return board


@pytest.fixture
def other(board, tracewire, tmp_path):
    """Ends the recording, and gives the milliseconds of each stack of the thread `other`."""
    def profile(*options, off_cpu=True):
        if board.current[0]:
            board.switch(100 * MS, 0, 0, SLEEPING)
        save(tmp_path / "trace.twr", board)
        text = tracewire("profile", "--format", "folded", *["--off-cpu"] * off_cpu, *options).stdout
        return {stack.removeprefix("other;"): weight / MS for stack, weight in folded(text).items()
                if stack.startswith("other;")}
    return profile


def test_a_thread_that_is_stuck_throughout(board, other):
    describe(board, 5 * MS, 2, "D", "pipe_read+0x10/0xc0", "syscall+0x8/0x100")
    assert other() == {"syscall;pipe_read;[blocked]": 100}
    assert other("--time", "1.020000000,1.050000000") == {"syscall;pipe_read;[blocked]": 30}
    assert other("--time", ",1.002000000") == {"syscall;pipe_read;[blocked]": 2}
    assert other("--comm", "app") == {}


def test_a_cut_keeps_it(board, other, tracewire):
    describe(board, 5 * MS, 2, "D", "pipe_read+0x10/0xc0")
    board.messages.append(message(recording={"version": "0.3.0", "off_cpu": True}))
    board.wake(60 * MS, 0, 3)
    other()
    tracewire("export", "--to", "twr", "--time", "1.050000000,", "-o", "cut.twr")
    found = folded(tracewire("profile", "--format", "folded", "cut.twr").stdout)
    assert found["other;pipe_read;[blocked]"] == 40 * MS


def test_a_sleep_that_ends_and_one_that_does_not(board, other):
    describe(board, 5 * MS, 2, "D", "pipe_read+0x10/0xc0")
    board.wake(30 * MS, 0, 2)
    board.switch(40 * MS, 0, 2)
    board.switch(41 * MS, 0, 1, SLEEPING)
    assert other() == {"pipe_read;[blocked, woken by app]": 30, "pipe_read;[waiting for a CPU]": 10,
                       "[running, not sampled]": 1, "[sleeping]": 59}


def test_a_later_stack_is_not_given_to_an_earlier_sleep(board, other):
    board.wake(30 * MS, 0, 2)
    board.switch(30 * MS, 0, 2)
    board.switch(30 * MS, 0, 1, SLEEPING)
    describe(board, 50 * MS, 2, "S", "pipe_read+0x10/0xc0")
    found = other()
    assert found.pop("[sleeping, woken by app]") == 30 and sum(found.values()) == 70


@pytest.mark.parametrize("described", [False, True])
def test_runnable_from_the_start(board, other, described):
    if described:
        describe(board, 5 * MS, 2, "R")
    board.switch(40 * MS, 0, 2)
    board.sample(99 * MS, 0, 2, ("work",))
    assert other() == {"[waiting for a CPU]": 40, "work": 59, "[running, not sampled]": 1}


def test_a_first_sleep_counts_without_a_description(board, other):
    board.wake(30 * MS, 0, 2)
    board.switch(40 * MS, 0, 2)
    board.sample(99 * MS, 0, 2, ("work",))
    assert other() == {"[sleeping, woken by app]": 30, "[waiting for a CPU]": 10, "work": 59,
                       "[running, not sampled]": 1}


def test_an_older_recording_shows_a_stuck_thread_of_a_traced_process(board, other):
    board.messages.append(message(recording={"version": "0.2.0", "off_cpu": True}))
    assert other(off_cpu=False) == {"[sleeping]": 100}


def test_but_not_one_of_another_process(board, other):
    board.messages += [message(recording={"version": "0.2.0", "off_cpu": True}),
                       message(task={"pid": 2, "tid": 2, "comm": b"other"})]
    assert other(off_cpu=False) == {}
    board.messages.append(message(b"//anon", map={"pid": 2, "start": CODE, "end": CODE + 4096}))
    assert other(off_cpu=False) == {"[sleeping]": 100}


def test_lost_events_end_what_is_known(board, other):
    describe(board, 5 * MS, 2, "S", "pipe_read+0x10/0xc0")
    board.wake(20 * MS, 0, 3)
    board.lose(60 * MS, 0, 9)
    assert other() == {"pipe_read;[sleeping]": 20}


def test_a_lost_link_does_not_take_the_open_sleeps_with_it(board, other):
    describe(board, 0, 2, "R")
    board.switch(10 * MS, 0, 2)
    board.switch(10 * MS, 0, 1, SLEEPING)
    board.losses.append(message(loss={"cause": "LINK_LOST", "time": START + 101 * MS, "cpu": -1}))
    assert other() == {"[waiting for a CPU]": 10, "[sleeping]": 90}


@pytest.mark.parametrize("lines, addresses", [
    (["wait+0x9/0x80", "wait+0x8/0x40"], [0x208, 0x108]),
    (["pipe_read+0x9/0xc0", "wait+0x8/0x99", "syscall+0x9/0x100"], [0x8]),
    (["pipe_read+0x9/0xc0 [module]", "", "0x1234", "+", "syscall+0x9/0x100"], [0x8])])
def test_kernel_frames_are_never_guessed(board, other, tracewire, lines, addresses):
    describe(board, 5 * MS, 2, "S", *lines)
    other()
    record, = tracewire.jsonl("report", "-e", "thread_state")
    assert [int(frame["address"], 16) - KERNEL for frame in record["stack"]] == addresses
