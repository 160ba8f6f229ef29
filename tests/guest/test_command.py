"""The traced command: its streams, and how it is ended or left alone."""

import random
import re
import signal
import subprocess

import pytest

from harness import on, wait_until
from proxy import Proxy
from recording import ended, interrupted, recording

QUIET = "-e", "marker"
UNTIL_GO = "until rm /tmp/go 2>/dev/null; do sleep 0.1; done"


def alive(guest, pid) -> bool:
    return guest.run(f"grep -q '^State:.[^Z]' /proc/{pid}/status", check=False).returncode == 0


def wait_for_file(guest, path):
    wait_until(lambda: guest.run(f"rm {path}", check=False).returncode == 0, path)


@on("qemu-x86_64", "qemu-s390x", "qemu-arm")
@pytest.mark.parametrize("size", [0, 6, 3_000_000])
def test_stdin_reaches_the_command_and_its_output_comes_back(guest, tracewire, tmp_path, size):
    data = random.Random(size).randbytes(size)
    (tmp_path / "in").write_bytes(data)
    with open(tmp_path / "in") as stdin, open(tmp_path / "out", "w") as stdout:
        tracewire("record", *guest.target, *QUIET, "--backlog", "256K", "--", "cat", stdin=stdin,
                  stdout=stdout)
    assert (tmp_path / "out").read_bytes() == data


def test_stdin_survives_cuts_of_the_link(guest, tracewire, tmp_path):
    data = random.Random(1).randbytes(3_000_000)
    (tmp_path / "in").write_bytes(data)
    with Proxy(guest.ports[4823], cuts=[400_000] * 5) as proxy, open(tmp_path / "in") as stdin, \
            open(tmp_path / "out", "w") as stdout:
        result = tracewire("record", "-t", proxy.url, "--key-file",
                           guest.key_file, *QUIET, "--backlog", "256K", "--", "cat", stdin=stdin,
                           stdout=stdout)
    assert result.stderr.count("reconnected") == 5
    assert (tmp_path / "out").read_bytes() == data


def test_output_that_cannot_be_written_is_an_error(guest, tracewire):
    with open("/dev/full", "w") as full:
        result = tracewire("record", *guest.target, *QUIET, "--", "echo", "hello", stdout=full,
                           status=1)
    assert "command's output: No space left" in result.stderr
    tracewire("report", "--strict")


def test_a_reader_that_leaves_ends_the_command_as_a_pipe_would(guest, tracewire):
    with recording(tracewire, *guest.target, *QUIET, "--", "yes") as process:
        assert process.stdout.readline() == "y\n"
        process.stdout.close()
        assert process.wait(60) == 128 + signal.SIGPIPE


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_descriptors_keep_output_out_of_the_recording(guest, tracewire, tmp_path, closing):
    subprocess.run(["sh", "-c", f'exec "$@" {closing}', "sh", tracewire.program, "record",
                    *map(str, guest.target), *QUIET, "--", "sh", "-c",
                    "echo $((6 * 111111)); echo $((6 * 111111)) >&2"],
                   cwd=tmp_path, env=tracewire.env, stdin=subprocess.DEVNULL, timeout=60)
    assert b"666666" not in (tmp_path / "trace.twr").read_bytes()
    tracewire("report", "--strict")


def test_a_command_has_time_to_clean_up(guest, tracewire):
    script = "trap 'sleep 2; echo tidy; exit' TERM; touch /tmp/ready; sleep 1000 & wait"
    with recording(tracewire, *guest.target, *QUIET, "--", "sh", "-c", script) as process:
        wait_for_file(guest, "/tmp/ready")
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (stdout, process.returncode) == ("tidy\n", 0)
    assert "waiting for the command to end; Ctrl-C again kills it" in stderr


def test_only_a_second_ctrl_c_kills(guest, tracewire):
    before = guest.state()
    script = "trap '' TERM; echo $$; exec sleep 1000"
    with recording(tracewire, *guest.target, "-e", "sched_switch", "--", "sh", "-c",
                   script) as process:
        pid = int(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert "waiting for the command" in process.stderr.readline()
        assert guest.state() == before and alive(guest, pid)
        interrupted(process)
    assert not alive(guest, pid)
    tracewire("report", "--strict")


@on("qemu-x86_64", "qemu-s390x")
def test_a_daemon_outlives_the_recording_and_its_next_write(guest, tracewire):
    daemon = f"{UNTIL_GO}; echo a; echo b >&2; touch /tmp/lives"
    tracewire("record", *guest.target, *QUIET, "--", "sh", "-c", f"({daemon}) &")
    guest.run("touch /tmp/go")
    wait_for_file(guest, "/tmp/lives")
    wait_until(lambda: "tracewire-drain" not in guest.run("cat /proc/*/comm", check=False).stdout,
               "the drain to end with the daemon")


def test_a_trigger_leaves_the_command_running(guest, tracewire):
    script = f"sync; {UNTIL_GO}; echo a; touch /tmp/lives"
    result = tracewire("record", *guest.target, *QUIET, "--last", "1s", "--trigger",
                       "sys_enter_sync", "--", "sh", "-c", script)
    assert alive(guest, re.search(r"goes on as process (\d+)", result.stderr)[1])
    guest.run("touch /tmp/go")
    wait_for_file(guest, "/tmp/lives")


def test_a_command_that_ends_just_after_a_trigger_gives_its_status(guest, tracewire):
    with recording(tracewire, *guest.target, *QUIET, "--last", "1s", "--trigger", "sys_enter_sync",
                   "--", "sh", "-c", "sync; sleep 1; exit 7") as process:
        assert "triggered" in ended(process, status=7)
