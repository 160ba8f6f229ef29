"""`why` on real kernels: planted causes, judged by the programs' own clocks and by cyclictest."""

import contextlib
import re

import pytest

from harness import KEY_FILE, REALTIME, Spec, full, on, wait_until
from nested import HYPERVISOR, INNER_CID, inner_guest

PLANTED_MS = 400
GROUP = "/tmp/cgroup/late"
RT_RUNTIME = "/proc/sys/kernel/sched_rt_runtime_us"
FAIR_SERVERS = "/sys/kernel/debug/sched/fair_server/cpu*/runtime"
KERNELS = "qemu-arm64", "qemu-s390x", REALTIME, "qemu-arm"
SLOW_DISK = (f"modprobe null_blk irqmode=2 completion_nsec={PLANTED_MS * 10**6} gb=1",
             "rmmod null_blk")
QUOTA = (f"mkdir -p /tmp/cgroup; mount -t cgroup2 none /tmp/cgroup; "
         f"echo +cpu >/tmp/cgroup/cgroup.subtree_control; mkdir {GROUP}; "
         f"echo 100000 {(PLANTED_MS + 100) * 1000} >{GROUP}/cpu.max",
         f"rmdir {GROUP}; echo -cpu >/tmp/cgroup/cgroup.subtree_control; umount /tmp/cgroup")
# Since Linux 6.12 ordinary tasks get their share through a deadline server, and not by that limit.
RT_LIMIT = (f"echo {(1000 - PLANTED_MS) * 1000} >{RT_RUNTIME}; "
            "mount -t debugfs none /sys/kernel/debug; "
            f"for file in {FAIR_SERVERS}; do "
            f"[ ! -e $file ] || echo {PLANTED_MS * 10**6} >$file; done",
            f"for file in {FAIR_SERVERS}; do [ ! -e $file ] || echo 50000000 >$file; done; "
            f"umount /sys/kernel/debug; echo 950000 >{RT_RUNTIME}")


def instead(step):
    return step.get("instead", {}).get("comm") or step.get("instead", {}).get("name")


def has_finding(name):
    return lambda step: step.get("finding") == name


# For each of late.c's causes: the steps that are it, the set-up and its undoing, and an argument.
CAUSES = {
    "inversion": (lambda step: (step["comm"], instead(step), step.get("finding")) ==
                  ("logger", "medium", "priority-inversion"), None, ""),
    "chain": (lambda step: (step["comm"], step["state"]) == ("worker", "running"), None, ""),
    "child": (lambda step: (step["comm"], step["state"]) == ("helper", "running"), None, ""),
    "softirq": (lambda step: (instead(step), step.get("finding")) ==
                ("softirq NET_RX", "long-softirq"), None, ""),
    "limit": (has_finding("rt-throttling"), RT_LIMIT, ""),
    "quota": (has_finding("cgroup-throttling"), QUOTA, f"{GROUP}/cgroup.procs"),
    "shared-quota": (has_finding("cgroup-throttling"), QUOTA, f"{GROUP}/cgroup.procs"),
    "disk": (has_finding("slow-io"), SLOW_DISK, "/dev/nullb0"),
    "fault": (has_finding("slow-io"), SLOW_DISK, "/dev/nullb0"),
}
WAITS = {"inversion": ["mutex"], "chain": ["pipe", "socket"], "child": ["child"], "disk": ["io"],
         "fault": ["page-fault"]}


@contextlib.contextmanager
def arranged(guest, lines):
    if lines:
        guest.run(lines[0])
    yield
    if lines:
        guest.run(lines[1])


def why(tracewire, guest, *options):
    return tracewire.jsonl("why", "--sysroot", guest.sysroot, *options)


def plant(tracewire, guest, cause, milliseconds=PLANTED_MS, is_alone=False):
    """The delay at the time that the program gives for its worst, and the program's own figure.

    A target's first recording fetches its kernel's symbols, and that traffic is a cause too.
    """
    _, lines, argument = CAUSES[cause]
    program = guest.build("late.c", "-pthread", "-D_GNU_SOURCE")
    record = "record", *guest.target, "--latency", "--sysroot", guest.sysroot, "--"
    if is_alone:
        tracewire(*record, "usleep", 1000)
    with arranged(guest, lines):
        result = tracewire(*record, program, cause, milliseconds, argument)
    began, length = map(int, result.stdout.split())
    delays = why(tracewire, guest, "--comm", "control", "--worst", 100)
    print(tracewire("why", "--sysroot", guest.sysroot, "--comm", "control", "--worst", 2).stdout)
    return max(delays, key=lambda delay: min(delay["time"] + delay["duration"], began + length) -
               max(delay["time"], began)), length


def time_of(delay, is_cause):
    return sum(step["duration"] for step in delay["path"] if is_cause(step))


def waits_to(delay, step):
    """What was waited on, from the delayed task to the step's."""
    objects, index = [], step.get("wait")
    while index is not None:
        objects.insert(0, delay["waits"][index].get("on"))
        index = delay["waits"][index].get("parent")
    return objects


@on(*map(full, KERNELS))
@pytest.mark.parametrize("cause", CAUSES)
def test_the_planted_cause_gets_the_delay(guest, tracewire, cause):
    delay, measured = plant(tracewire, guest, cause, is_alone=True)
    is_cause = CAUSES[cause][0]
    share = time_of(delay, is_cause) / delay["duration"]
    print(f"{guest.spec} {cause}: share {share:.3f}, delay {delay['duration'] / measured:.3f}")
    # The end of a traced process also waits for RCU, on PREEMPT_RT for a tenth of a second.
    assert share >= 0.9 * (PLANTED_MS * 10**6 / delay["duration"] if cause == "child" else 1)
    assert delay["duration"] == pytest.approx(measured, rel=0.05)
    longest = max(filter(is_cause, delay["path"]), key=lambda step: step["duration"])
    assert waits_to(delay, longest) == WAITS.get(cause, [])


@on("qemu-s390x", full(Spec(kernel="5.10")), full(Spec(kernel="7.3")),
    full(Spec(cpus=1)))
def test_a_span_is_followed_through_a_pipe_and_a_socket(guest, tracewire):
    before = guest.state()
    _, measured = plant(tracewire, guest, "chain", 50)
    assert guest.state() == before
    [span] = why(tracewire, guest, "--span", "request")
    assert span["duration"] >= measured and span["comm"] == "control"
    assert ["pipe", "socket"] in [waits_to(span, step) for step in span["path"]
                                  if CAUSES["chain"][0](step)]


@on("qemu-arm64", full("qemu-s390x"), full("qemu-arm"), full(REALTIME), full(Spec(cpus=1)))
def test_an_inversion_in_plain_words(guest, tracewire):
    plant(tracewire, guest, "inversion", 100)
    assert re.search(r"control-\d+ \((FIFO|RT) 80\) waited for a mutex in read_setpoint .*\n"
                     r" +logger-\d+ \((FIFO|RT) 10\) held it in flush_log .*\n(.*%.*\n)*?"
                     r".* was preempted by medium-\d+ \((RR|RT) 50\) .*: priority inversion\n",
                     tracewire("why", "--sysroot", guest.sysroot, "--worst", 100).stdout)


@on(full("qemu-arm64"))
def test_policies_are_named(guest, tracewire):
    plant(tracewire, guest, "inversion", 1500)
    assert {(row["comm"], row["policy"], row["priority"]) for row in tracewire.jsonl("sched")
            if row["type"] == "task" and row["comm"] in ("control", "logger", "medium")} == \
        {("control", "FIFO", 80), ("logger", "FIFO", 10), ("medium", "RR", 50)}


@on(*(full(Spec(board, kernel, packages=("rt-tests",))) for board, kernel in
      (("qemu-arm64", ""), ("qemu-s390x", ""), ("qemu-x86_64", "6.12-rt"))))
def test_cyclictests_maximum(guest, tracewire):
    hog = guest.build("late.c", "-pthread", "-D_GNU_SOURCE")
    result = tracewire("record", *guest.target, "--latency", "--sysroot", guest.sysroot, "--", "sh",
                       "-c", f"(sleep 3; {hog} hog {PLANTED_MS}) & "
                       "cyclictest -q -p 80 -a 1 -t 1 -i 10000 -D 6; wait")
    tid, maximum = map(int, re.search(r"T: 0 \( *(\d+)\).*Max: *(\d+)", result.stdout).groups())
    delay = next(row for row in why(tracewire, guest, "--comm", "cyclictest") if row["tid"] == tid)
    [task] = [row for row in tracewire.jsonl("sched") if row.get("tid") == tid and "run" in row]
    print(f"{guest.spec}: cyclictest {maximum} us, why {delay['duration']} ns")
    assert delay["duration"] == pytest.approx(maximum * 1000, rel=0.05)
    assert task["timer_latency_max"] == pytest.approx(maximum * 1000, rel=0.05)
    assert time_of(delay, lambda step: instead(step) == "hog") >= 0.9 * delay["duration"]


@on(full(HYPERVISOR))
def test_the_path_goes_on_into_the_host(guest, tracewire):
    hog = guest.build("late.c", "-pthread", "-D_GNU_SOURCE")
    loop = "echo -n worker >/proc/self/comm; while :; do :; done"
    with inner_guest(guest, tracewire, workload=loop) as qemu:
        vcpu = guest.run(f"grep -l 'CPU ./KVM' /proc/{qemu.pid}/task/*/comm | cut -d/ -f5")
        guest.run(f"taskset -p 2 {int(vcpu.stdout)}")
        probe = f"tracewire stat --key-file {KEY_FILE} -t vsock://{INNER_CID} -e faults -- true"
        wait_until(lambda: not guest.run(probe, check=False).returncode, "the inner agent")
        result = guest.run(
            f"tracewire record --agent /usr/bin/tracewire-agent --key-file {KEY_FILE} "
            f"-o /shared/held.twr --latency --call-graph no -t guest=vsock://{INNER_CID} "
            f"-t host=local -a -e kvm:kvm_entry,kvm:kvm_exit -- "
            f"sh -c 'sleep 2; {hog} hog {PLANTED_MS}; sleep 2'")
    file, length = guest.shared / "held.twr", int(result.stdout.split()[1])
    [span] = tracewire.jsonl("why", file, "--span", "hog")
    time = ",".join(f"{each / 1e9:.6f}" for each in (span["time"], span["time"] + length))
    delays = tracewire.jsonl("why", file, "--target", "guest", "--comm", "*", "--time", time)
    [delay] = [row for row in delays if row["comm"] == "worker"]
    assert delay["findings"][0] == "host-preemption"
    assert 0.9 * length <= \
        time_of(delay, lambda step: step.get("target") == "host" and instead(step) == "hog")
