"""Several machines in one recording: clocks, hypervisors and their guests."""

import bisect
import socket
import threading

import pytest

from harness import DIAL_OUT_ADDRESS, KEY_FILE, Spec, full, on, wait_until
from nested import HYPERVISOR, INNER_CID, inner_guest
from recording import MARKER_FILE, ended, interrupted, marker_numbers, recording

EXCHANGES = 200


def named(name, guest):
    return "-t", f"{name}={guest.url}", "--key-file", guest.key_file


def join(listener, port):
    """Connects a guest's outgoing connection to a port that is forwarded into another."""
    def copy(source, sink):
        while data := source.recv(4096):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)

    with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
        back = threading.Thread(target=copy, args=(far, near))
        back.start()
        copy(near, far)
        back.join()


@pytest.mark.full
def test_no_message_arrives_before_it_was_sent(boot, tracewire):
    caller, callee = boot(Spec("qemu-s390x", cpus=1)), boot(Spec("qemu-arm64", cpus=1))
    programs = [guest.build("exchange.c") for guest in (caller, callee)]
    callee.wait_for_port(4824, callee.start(f"exec {programs[1]} 4824"))
    with socket.create_server(("127.0.0.1", caller.dial_out_port)) as listener:
        threading.Thread(target=join, args=(listener, callee.ports[4824]), daemon=True).start()
        tracewire("record", "-e", "marker", *named("arm64", callee), *named("s390x", caller),
                  "--", programs[0], 4823, DIAL_OUT_ADDRESS, EXCHANGES)

    targets = tracewire.info()["targets"]
    assert [target["arch"] for target in targets] == ["arm64", "s390x"]
    bound = sum(target["clock_error"] for target in targets)
    times = {record["text"].split(": ")[-1].strip(): record["time"]
             for record in tracewire.jsonl("report")}
    delays = [times[f"received {n}"] - times[f"sent {n}"] for n in range(2 * EXCHANGES)]
    print(f"bound {bound} ns, shortest delay {min(delays)} ns")
    assert 0 < bound and min(delays) >= -bound


@pytest.mark.full
def test_one_trigger_fires_all_and_one_failure_ends_no_other(boot, tracewire):
    first, second = boot(Spec(cpus=1)), boot(Spec("qemu-arm", cpus=1))
    with recording(tracewire, "-e", "marker", "--last", "1m", *named("first", first),
                   "--trigger", 'marker if buf ~ "*2*"', *named("second", second)) as process:
        second.run(f"echo marker 1 >{MARKER_FILE}")
        first.run(f"echo marker 2 >{MARKER_FILE}")
        ended(process)
    records = tracewire.jsonl("report")
    assert [record["target"] for record in records] == ["second", "first"]

    with recording(tracewire, "-e", "marker", "--reconnect", 1, *named("first", first),
                   *named("second", second)) as process:
        first.close()
        wait_until(lambda: "did not come back" in process.stderr.readline(), "the first to fail")
        second.run(f"echo marker 3 >{MARKER_FILE}")
        assert "1 of 2 targets failed" in interrupted(process, status=1)
    assert marker_numbers(tracewire.jsonl("report")) == [3]


def share_inside_guest_mode(records, threads):
    """Of the guest's events, those between a kvm_entry and the next kvm_exit of their vCPU."""
    edges = {thread: [] for thread in threads}
    for record in records:
        if record.get("event") in ("kvm:kvm_entry", "kvm:kvm_exit"):
            edges[record["tid"]].append((record["time"], record["event"]))
    first = max(each[0][0] for each in edges.values())
    last = min(each[-1][0] for each in edges.values())
    inside = []
    for record in records:
        if record["target"] == "guest" and first < record["time"] < last:
            own = edges[threads[record["cpu"]]]
            inside.append(own[bisect.bisect(own, (record["time"],)) - 1][1] == "kvm:kvm_entry")
    return sum(inside), len(inside)


@on(full(HYPERVISOR))
def test_a_kvm_guest_s_events_fall_inside_its_entries(guest, tracewire):
    with inner_guest(guest, tracewire, workload="while :; do usleep 5000; done") as qemu:
        threads = guest.run(f"grep -l 'CPU ./KVM' /proc/{qemu.pid}/task/*/comm | cut -d/ -f5")
        result = guest.run(
            f"tracewire record --agent /usr/bin/tracewire-agent --key-file {KEY_FILE} -d 10 "
            "-o /shared/both.twr -t host=local -e kvm -e sched "
            f"-t guest=vsock://{INNER_CID} -e sched")
        dialled = guest.run(
            f"tracewire stat --key-file {KEY_FILE} -t listen://vsock:4824 -e faults -- hostname")
    assert "measured instead" not in result.stderr and "cannot" not in result.stderr
    assert dialled.stdout.startswith("inner\n")
    records = tracewire.jsonl("report", guest.shared / "both.twr",
                              "-e", "kvm_entry,kvm_exit,sched")
    inside, count = share_inside_guest_mode(records, list(map(int, threads.stdout.split())))
    print(f"{inside} of {count} events inside", result.stderr)
    assert count > 1000 and inside >= 0.999 * count
