"""What a session must not leave on the target, take from it, or put in the recording."""

import re
import shlex

import pytest

from harness import KEY_FILE, build_agent, full, on, wait_until
from proxy import Proxy
from recording import marker_numbers, recording

SAMPLE_RATE = "/proc/sys/kernel/perf_event_max_sample_rate"
CRASH = "/sys/kernel/tracing/instances/crash"
COPIES = "find /run /dev/shm /tmp /dev -name '.tracewire-extract*'"


@on("qemu-x86_64", "qemu-s390x", full("qemu-arm"))
@pytest.mark.parametrize("way", ["tcp", "ssh"])
def test_the_target_is_restored_after_kill_9_with_no_other_agent(guest, tracewire, way):
    build_agent(guest.spec.board)
    target = guest.target if way == "tcp" else ["-t", "ssh://board"]
    before = guest.state()
    with recording(tracewire, *target, "-e", "sched_switch,kprobe:vfs_read,marker",
                   env={"TRACEWIRE_SSH": f"ssh -F {shlex.quote(str(guest.ssh_config))}"}):
        assert guest.state() != before
        # killall goes by the program's file, which an agent that came over ssh lacks.
        agents = "$(grep -lx tracewire-agent /proc/[0-9]*/comm | cut -d/ -f3)"
        guest.run("killall -9 tracewire-agent" if way == "tcp" else f"kill -9 {agents}")
        wait_until(lambda: guest.state() == before, "the guard to put the target back")
    guest.agent.wait()


@on("qemu-arm64")
def test_a_sample_rate_that_the_kernel_lowered_is_put_back(guest, tracewire):
    before = guest.run(f"cat {SAMPLE_RATE}").stdout
    tracewire("record", *guest.target, "-e", "cycles", "--", "sh", "-c",
              f"echo 500 >{SAMPLE_RATE}")
    assert guest.run(f"cat {SAMPLE_RATE}").stdout == before


@on("qemu-x86_64", "qemu-arm")
def test_buffers_that_do_not_fit_are_refused_for_what_they_are(guest, tracewire):
    before = guest.state()
    result = tracewire("record", *guest.target, "--strict", "--buffer-size", "200M", "--", "true",
                       status=1)
    assert "lower --buffer-size" in result.stderr and "root" not in result.stderr
    assert guest.state() == before and "Out of memory" not in guest.console


def test_a_listener_keeps_no_copy_of_its_key_on_its_stack(guest):
    agent = guest.start("exec tracewire-agent --listen tcp://:4824")
    try:
        wait_until(lambda: "record" in agent.stdout, "the key")
        key = re.search(r"TRACEWIRE_KEY=(\w{64}) tracewire record -t tcp:", agent.stdout)[1]
        start, end = (int(address, 16) // 4096 for address in re.match(
            r"(\w+)-(\w+)", guest.run(f"grep stack /proc/{agent.pid}/maps").stdout).groups())
        guest.run(f"dd if=/proc/{agent.pid}/mem of=/shared/stack bs=4096 skip={start} "
                  f"count={end - start}")
    finally:
        agent.signal()
        agent.wait()
    stack = (guest.shared / "stack").read_bytes()
    assert b"--listen" in stack
    assert key[-16:].encode() not in stack and bytes.fromhex(key)[:8] not in stack


def test_an_agent_s_commands_do_not_inherit_the_key(guest, tracewire):
    agent = guest.start(f"TRACEWIRE_KEY=$(cat {KEY_FILE}) exec tracewire-agent "
                        f"--listen tcp://:4824 --key-file {KEY_FILE}")
    try:
        wait_until(lambda: "listening" in agent.stderr, "the agent")
        output = tracewire("record", "-t", f"tcp://127.0.0.1:{guest.ports[4824]}", "--key-file",
                           guest.key_file, "-e", "marker", "--", "sh", "-c",
                           "env; cat /proc/$PPID/environ").stdout
    finally:
        agent.signal()
        agent.wait()
    assert "PATH=" in output and guest.key not in output


@pytest.fixture
def crash(guest):
    """An instance that holds the only copy of this many markers."""
    count = 20000
    guest.state()
    guest.run(f"mkdir {CRASH}; "
              f"for n in $(seq 0 {count - 1}); do echo marker $n; done >{CRASH}/trace_marker")
    yield count
    guest.run(f"rmdir {CRASH}")


def assert_extracts_all(guest, tracewire, count):
    tracewire("extract", *guest.target, "--instance", "crash", "--strict")
    assert marker_numbers(tracewire.jsonl("report")) == list(range(count))
    assert guest.run(COPIES).stdout == ""
    tracewire("extract", *guest.target, "--instance", "crash")
    assert not marker_numbers(tracewire.jsonl("report"))


@on("qemu-x86_64", "qemu-s390x", full("qemu-arm"))
def test_a_full_disk_loses_nothing_of_an_extract(guest, tracewire, crash):
    tracewire("extract", *guest.target, "--instance", "crash", "-o", "/dev/full", status=1)
    assert_extracts_all(guest, tracewire, crash)


def test_a_cut_link_loses_nothing_of_an_extract(guest, tracewire, crash):
    with Proxy(guest.ports[4823], cuts=[20000]) as proxy:
        tracewire("extract", "-t", proxy.url, "--key-file", guest.key_file, "--reconnect", 0,
                  "--instance", "crash", status=1)
    wait_until(lambda: tracewire("stat", *guest.target, "--", "true", status=None).returncode == 0,
               "the agent to take a new session")
    assert_extracts_all(guest, tracewire, crash)
