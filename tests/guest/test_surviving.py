"""Links that drop, and hosts, agents and kernels that die."""

import random
import re
import signal
import subprocess
import time

import pytest

from harness import TIMEOUT, Spec, full, on, wait_until
from proxy import Proxy
from recording import (MARKER_FILE, ended, interrupted, losses, marker_numbers, recording,
                       wait_for_text)

EVERYTHING = "-e", "marker,sched_process_exit,kprobe:do_exit,uprobe:libc:inet_pton,cpu-clock"


def through(proxy, guest):
    return "-t", proxy.url, "--key-file", guest.key_file


@on("qemu-x86_64", full("qemu-s390x"), full("qemu-arm"))
def test_twenty_cuts_lose_and_repeat_nothing(guest, tracewire):
    markers = guest.build("markers.c")
    chance = random.Random(20)
    with Proxy(guest.ports[4823]) as proxy:
        with recording(tracewire, *through(proxy, guest), "-e", "marker") as process:
            # Some fall inside the TLS handshake or the greeting.
            proxy.cuts = [chance.randrange(1, 400 if cut % 4 == 0 else 6000) for cut in range(20)]
            proxy.down.set()
            wait_until(lambda: proxy.connections > 1, "the first connection to end")
            proxy.down.clear()
            rounds = 0
            while proxy.cuts:
                guest.run(f"{markers} 5000 50")
                rounds += 1
            assert "reconnected" in interrupted(process)
    records = tracewire.jsonl("report")
    assert marker_numbers(records) == list(range(5000)) * rounds
    assert not losses(records)


@pytest.mark.full
def test_a_backlog_that_overflows_is_counted_exactly(guest, tracewire):
    markers, count = guest.build("markers.c"), 60000
    with Proxy(guest.ports[4823]) as proxy:
        with recording(tracewire, *through(proxy, guest), "-e", "marker", "--strict",
                       "--backlog", "256K", "--buffer-size", "64K", "--reconnect", "5m") as process:
            proxy.down.set()
            guest.run(f"{markers} {count}")
            proxy.down.clear()
            guest.run(f"echo end >{MARKER_FILE}")
            wait_until(lambda: "reconnected" in process.stderr.readline(), "the link")
            assert "--backlog" in interrupted(process, status=3)
    records = tracewire.jsonl("report")
    received = [record for record in records if record["type"] == "event"]
    assert len(received) + sum(loss["count"] for loss in losses(records)) == count + 1
    assert marker_numbers(records) == sorted(set(marker_numbers(records)))


@pytest.mark.full
def test_a_link_that_goes_silent_is_dialled_again(guest, tracewire):
    with Proxy(guest.ports[4823]) as proxy:
        with recording(tracewire, *through(proxy, guest), "-e", "marker") as process:
            proxy.frozen.set()
            guest.run(f"echo marker 1 >{MARKER_FILE}")
            wait_for_text(tracewire, "marker 1")
            assert "stopped answering" in interrupted(process)
    assert marker_numbers(tracewire.jsonl("report")) == [1]


def end_normally(guest, process):
    guest.run("touch /tmp/done")
    ended(process)


def press_ctrl_c(guest, process):
    interrupted(process)


def kill_host(guest, process):
    process.kill()


def terminate_agent(guest, process):
    guest.stop_agent("TERM")
    ended(process)
    guest.start_agent()


def kill_agent(guest, process):
    guest.stop_agent("KILL")
    guest.start_agent()
    ended(process, status=1)


@on("qemu-x86_64", full("qemu-s390x"), full(Spec("qemu-arm64", kernel="5.10")))
@pytest.mark.parametrize("end", [
    press_ctrl_c, kill_agent, *(pytest.param(end, marks=pytest.mark.full)
                                for end in (end_normally, kill_host, terminate_agent))])
def test_every_ending_leaves_the_target_as_it_was(guest, tracewire, end):
    guest.run("rm -f /tmp/done")
    before = guest.state()
    wait = "echo marker 1 >$TRACEWIRE_MARKER; until [ -e /tmp/done ]; do sleep 0.1; done"
    patience = "0.1" if end is kill_host else "5m"
    with recording(tracewire, *guest.target, *EVERYTHING, "--reconnect", patience, "--sysroot",
                   guest.sysroot, "--", "sh", "-c", wait) as process:
        wait_for_text(tracewire, "marker 1")
        assert guest.state() != before
        end(guest, process)
    if end in (kill_host, kill_agent):
        wait_until(lambda: guest.state() == before, "the agent or its guard to tidy up")
    assert guest.state() == before
    records = tracewire.jsonl("report")
    assert marker_numbers(records) == [1]
    cut_short = any("link" in loss["cause"] for loss in losses(records))
    assert cut_short == (end in (kill_host, kill_agent))
    guest.run("touch /tmp/done")
    wait_until(lambda: tracewire("stat", *guest.target, "--", "true", status=None).returncode == 0,
               "the agent to take a new session")


@on(full(Spec(cmdline="panic=0 quiet")))
def test_the_last_moments_before_a_panic_are_kept(guest, tracewire):
    markers = guest.build("markers.c")
    with recording(tracewire, *guest.target, "-e", "marker") as process:
        guest.start(f"{markers} 2000 100; usleep 200000; echo c >/proc/sysrq-trigger")
        wait_until(lambda: "Kernel panic" in guest.console, "the panic")
        guest.qemu.terminate()
        assert "holds what arrived" in interrupted(process, status=1)
    wait_until(lambda: not guest.alive, "the guest to stop")
    assert marker_numbers(tracewire.jsonl("report")) == list(range(2000))


@pytest.mark.full
def test_two_agents_and_another_tracer_share_a_target(guest, tracewire):
    guest.state()
    guest.run("cd /sys/kernel/tracing/instances; mkdir other; echo sched_switch >other/set_event")
    before = guest.state()
    second = f"exec:ssh -F {guest.ssh_config} board tracewire-agent --stdio"
    probe = "-e", "kprobe:do_exit", "--filter", 'comm == "sync"'
    try:
        with recording(tracewire, *guest.target, *probe) as process:
            assert "busy" in tracewire("record", *guest.target, *probe, status=1).stderr
            tracewire("record", "-t", second, *probe, "-o", "second.twr", "--", "/bin/sync")
            guest.run("/bin/sync")
            interrupted(process)
        assert guest.state() == before
        guest.run("grep -q sched_switch /sys/kernel/tracing/instances/other/trace")
    finally:
        guest.run("rmdir /sys/kernel/tracing/instances/other")
    assert len(tracewire.jsonl("report")) == 2
    assert len(tracewire.jsonl("report", "second.twr")) == 1


@pytest.mark.full
def test_a_full_disk_stops_the_recording_and_leaves_it_readable(guest, tracewire):
    markers = guest.build("markers.c")
    guest.install_native(tracewire.program)
    guest.run("mkdir -p /tmp/small; mount -t tmpfs -o size=128k small /tmp/small")
    try:
        result = guest.run("tracewire record --agent /usr/bin/tracewire-agent -e marker -o "
                           f"/tmp/small/full.twr -- {markers} 100000000 10", check=False)
        guest.run("cat /tmp/small/full.twr >/shared/full.twr")
    finally:
        guest.run("umount /tmp/small")
    assert result.returncode == 1
    assert "/tmp/small/full.twr: No space left on device" in result.stderr
    numbers = marker_numbers(tracewire.jsonl("report", guest.shared / "full.twr"))
    assert len(numbers) > 1000 and numbers == sorted(set(numbers))


def handshake(guest, key):
    result = subprocess.run(
        ["openssl", "s_client", "-psk_identity", "tracewire", "-psk", key, "-connect",
         f"127.0.0.1:{guest.ports[4823]}"],
        stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT)
    return result.returncode == 0 and b"Cipher is ECDHE-PSK" in result.stdout


@on("qemu-s390x")
def test_the_link_is_tls_with_the_key(guest, tracewire):
    assert handshake(guest, guest.key)
    assert not handshake(guest, "0" * 64)
    with Proxy(guest.ports[4823]) as proxy:
        result = tracewire("record", *through(proxy, guest), "-e", "sched_switch", "--",
                           "echo", "a-plain-secret")
    assert result.stdout == "a-plain-secret\n" and len(proxy.carried) > 1000
    for text in "a-plain-secret", "sched_switch", guest.kernel.release:
        assert text.encode() not in proxy.carried


def resident_kib(status: str) -> int:
    return int(re.search(r"RssAnon:\s*(\d+)", status)[1])


@on(full(Spec("qemu-arm", memory=128, cpus=1)))
def test_memory_stays_flat_for_ten_minutes(guest, tracewire):
    load = guest.start(f"while :; do {guest.build('pipeline.c')} 1; sleep 0.3; done >/dev/null")
    readings = []
    with recording(tracewire, *guest.target, "-F", 99, "--rotate", "1m", "--keep", 2,
                   file="trace.0001.twr") as process:
        for _ in range(10):
            time.sleep(60)
            agent = guest.run(f"cat /proc/{guest.agent.pid}/status").stdout
            with open(f"/proc/{process.pid}/status") as host:
                readings.append((resident_kib(host.read()), resident_kib(agent)))
        process.send_signal(signal.SIGINT)
        print(ended(process), "KiB of host and agent each minute:", readings)
    load.signal()
    for side in 0, 1:
        assert readings[-1][side] <= max(each[side] for each in readings[:3]) + 1024
