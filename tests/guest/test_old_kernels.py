"""The ways around what old kernels lack, each with that feature hidden from a new one."""

import contextlib

import pytest

from harness import KEY_FILE, wait_until
from recording import losses

PORT = 4824
CHILDREN = "for n in 1 2 3 4 5 6 7; do (sh -c '/bin/sync; :'; :); done"


def without(guest):
    return guest.build("without.c", "-D_GNU_SOURCE")


@contextlib.contextmanager
def agent_without(guest, *features):
    """Yields the options that reach it, and its pid."""
    before = guest.state()
    agent = guest.start(f"exec {without(guest)} {','.join(features)} tracewire-agent "
                        f"--listen tcp://:{PORT} --key-file {KEY_FILE}")
    try:
        wait_until(lambda: "listening" in agent.stderr, "the agent")
        url = f"tcp://127.0.0.1:{guest.ports[PORT]}"
        yield ["-t", url, "--key-file", guest.key_file], agent.pid
    finally:
        agent.signal()
    assert agent.wait().returncode == 0
    assert guest.state() == before


@contextlib.contextmanager
def bystander(guest):
    """Yields the pid of a process that writes all the time."""
    job = guest.start("while :; do echo >/dev/null; read -t 0.01 </dev/ptmx; done")
    try:
        yield job.pid
    finally:
        job.signal()
        job.wait()


def test_an_agent_answers_with_no_entropy_and_makes_no_key(guest, tracewire):
    with agent_without(guest, "entropy") as (target, _):
        for _ in range(2):
            assert "sched_switch" in tracewire("list", *target, "sched*").stdout
    refusal = guest.run(f"{without(guest)} entropy tracewire-agent --listen tcp://:0",
                        check=False)
    assert refusal.returncode == 1 and "no entropy" in refusal.stderr and not refusal.stdout


@pytest.mark.parametrize("hidden, options, mark", [
    ("event-fork", ["-e", "sys_enter_sync", "-e", "sys_enter_write"], "sys_sync("),
    pytest.param("function-fork", ["--function", "ksys_sync", "--function", "vfs_write"],
                 "ksys_sync", marks=pytest.mark.full)])
def test_children_are_followed_without_the_kernel_s_help(guest, tracewire, hidden, options, mark):
    with agent_without(guest, hidden) as (target, _), bystander(guest) as other:
        result = tracewire("record", *target, *options, "--", "sh", "-c", CHILDREN)
    assert "cannot tell whose child" in result.stderr
    assert tracewire("report").stdout.count(mark) == 7
    assert other not in {record.get("tid") for record in tracewire.jsonl("report")}


@pytest.mark.parametrize("hidden, options", [
    (["set_event_notrace_pid"], ["-g", "-e", "raw_syscalls:sys_enter"]),
    pytest.param(["set_ftrace_notrace_pid"], ["--function", "vfs_*"], marks=pytest.mark.full),
    pytest.param(["set_ftrace_notrace_pid", "function-fork"], ["--function", "vfs_*"],
                 marks=pytest.mark.full)])
def test_the_agent_leaves_itself_out_without_the_kernel_s_help(guest, tracewire, hidden, options):
    with agent_without(guest, *hidden) as (target, agent), bystander(guest) as other:
        tracewire("record", *target, "-a", *options, "--", "sh", "-c", "sleep 0.5; head -c1 /init")
    records = tracewire.jsonl("report")
    tasks = {record.get("tid") for record in records}
    assert other in tasks and agent not in tasks and not losses(records)
    assert "head" in {record.get("comm") for record in records}


def test_a_trigger_that_the_kernel_lacks_is_refused_by_name(guest, tracewire):
    with agent_without(guest, "trigger") as (target, _):
        assert "needs Linux 4.18" in tracewire("record", *target, "-e", "marker", "--last", "1s",
                                               "--trigger", "marker", status=1).stderr
