"""`sched` on a KVM guest that shares its host CPU with a busy loop."""

import pytest

from harness import KEY_FILE, full, on, wait_until
from nested import HYPERVISOR, INNER_CID, inner_guest

LOOP = "while :; do :; done"


@on(full(HYPERVISOR))
def test_the_loop_is_named_and_its_share_agrees_with_schedstat(guest, tracewire):
    with inner_guest(guest, tracewire, workload=f"echo -n worker >/proc/self/comm; {LOOP}") as qemu:
        vcpu = guest.run(f"grep -l 'CPU ./KVM' /proc/{qemu.pid}/task/*/comm | cut -d/ -f5")
        vcpu = int(vcpu.stdout)
        guest.run(f"taskset -p 2 {vcpu}")
        probe = f"tracewire stat --key-file {KEY_FILE} -t vsock://{INNER_CID} -e faults -- true"
        wait_until(lambda: not guest.run(probe, check=False).returncode, "the inner agent")
        (guest.shared / "steal").write_text(f"""
            taskset 2 sh -c 'echo -n hog >/proc/self/comm; {LOOP}' &
            echo $!
            cat /proc/{vcpu}/schedstat >$TRACEWIRE_MARKER
            sleep 15
            cat /proc/{vcpu}/schedstat >$TRACEWIRE_MARKER
            kill $!""")
        hog = guest.run(
            f"tracewire record --agent /usr/bin/tracewire-agent --key-file {KEY_FILE} "
            f"-o /shared/stolen.twr -t guest=vsock://{INNER_CID} -e sched "
            "-t host=local -a -e kvm:kvm_entry,kvm:kvm_exit,sched,marker -- sh /shared/steal")
    file = guest.shared / "stolen.twr"
    marks = tracewire.jsonl("report", file, "-e", "marker")
    before, after = ([int(word) for word in mark["text"].split()[-3:]] for mark in marks)
    ran, waited = after[0] - before[0], after[1] - before[1]
    kernel_share = 100 * waited / (ran + waited)

    options = [file, "--target", "guest", "--time",
               ",".join(f"{mark['time'] / 1e9:.6f}" for mark in marks)]
    rows = tracewire.jsonl("sched", *options)
    print(kernel_share, tracewire("sched", *options).stdout)
    [whole] = [row for row in rows if row["type"] == "vcpu"]
    [worker] = [row for row in rows if row["type"] == "guest_task" and row["comm"] == "worker"]
    assert whole["host_tid"] == vcpu
    for row in whole, worker:
        cause = row["preempted_by"][0]
        assert cause["comm"] == "hog" and cause["tid"] == int(hog.stdout)
        assert 100 * cause["duration"] / row["duration"] == pytest.approx(kernel_share, abs=5)
        assert row["running"] > 0 and row["exits"]
