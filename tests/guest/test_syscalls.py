"""`syscalls`, judged by strace and by what programs are known to do."""

import re
import shlex
import shutil
from collections import Counter

import pytest

import strace
import wire
from harness import FULL_SMALL_BOARDS, ROOT, TIMEOUT, Spec, full, on
from lab.debian import Archive

PROGRAMS = "ls dash mkdir ln readlink mv cat sort chmod rm".split()
WORKLOADS = {
    "ls": ("/tmp/bin/ls -lR /etc /dev /usr/sbin", 0),
    "awkward": ("/tmp/calls", 7),
    "script": ("/tmp/bin/errands.sh", 3),
    "network": ("/tmp/bin/dash -c '/bin/busybox wget -qO- http://127.0.0.1:8080/passwd; "
                "/usr/bin/ping -c1 127.0.0.1; /bin/busybox wget -q http://[::1]:9/'", 1),
}
OTHER_KERNELS = [full(Spec(kernel=series)) for series in ("5.10", "6.1", "7.3")]


@pytest.fixture
def equipped(guest):
    if guest.run("test -e /tmp/calls -a -e /tmp/bin/errands.sh", check=False).returncode:
        strace.install(guest, *PROGRAMS)
        guest.build("calls.c")
        guest.copy_in({"/tmp/bin/errands.sh": ROOT / "tests/programs/errands.sh"})
    server = guest.start("exec httpd -f -p 127.0.0.1:8080 -h /etc")
    guest.wait_for_port(8080, server)
    yield guest
    server.signal()


def record(tracewire, guest, *words, status=0):
    result = tracewire("record", *guest.target, *words, status=status)
    assert tracewire.info()["targets"][0]["losses"] == [], result.stderr


def compare_with_strace(guest, tracewire, command, status):
    """Both watch one run, so even addresses and process ids must agree. Returns strace's calls."""
    guest.run("rm -rf /tmp/strace; mkdir /tmp/strace")
    record(tracewire, guest, "--syscalls", "--buffer-size", "8M", "--", "/tmp/bin/strace", "-ff",
           "-y", "-s", 4096, "-o", "/tmp/strace/of", *shlex.split(command), status=status)
    shutil.rmtree(guest.shared / "strace", ignore_errors=True)
    guest.run("cp -r /tmp/strace /shared")
    theirs = strace.read_theirs(guest.shared / "strace")
    ours = strace.read_ours(tracewire("syscalls").stdout)
    # Before the first exec, the process is strace's own.
    first = ours[min(theirs)]
    del first[:[call.name for call in first].index("execve")]
    judge = strace.Judge(guest, {tid: ours[tid] for tid in theirs})
    found = [line for tid in theirs for line in judge.differences(ours[tid], theirs[tid])]
    assert not found, "\n".join(found[:60])
    print(dict(judge.compared))
    assert min(judge.compared[kind] for kind in ("strings", "paths", "flags")) > 3
    return theirs


def strings_of(threads):
    return Counter((call.name, argument) for calls in threads.values() for call in calls
                   for argument in call.arguments if argument.startswith(('"', '["'))
                   and not strace.BUFFER_CALLS.fullmatch(call.name))


@on("qemu-x86_64", full("qemu-arm64"), full("qemu-arm"), full("qemu-s390x"), full(Spec(cpus=1)),
    *OTHER_KERNELS, *FULL_SMALL_BOARDS)
@pytest.mark.parametrize("workload", WORKLOADS)
def test_calls_equal_straces(equipped, tracewire, workload):
    command, status = WORKLOADS[workload]
    theirs = compare_with_strace(equipped, tracewire, command, status)

    # strace maps the pages that it reads, which must not be why the strings are there.
    record(tracewire, equipped, "--syscalls", "--", *shlex.split(command), status=status)
    assert strings_of(strace.read_ours(tracewire("syscalls").stdout)) == strings_of(theirs)


def calls_named(rows, pattern):
    return [row for row in rows if row["type"] == "syscall" and re.fullmatch(pattern, row["name"])]


def texts(call):
    return [argument["text"] for argument in call["args"] if "text" in argument]


@on("qemu-x86_64", full("qemu-arm"), full("qemu-s390x"))
def test_no_buffer_or_variable_leaves_the_target(equipped, tracewire):
    before = equipped.state()
    record(tracewire, equipped, "--syscalls", "--", "/tmp/calls", status=7)
    sent = b"".join(wire.expand(frame[1], frame[wire.HEADER.size + 4:])
                    for *_, frame in wire.frames(tracewire.folder / "trace.twr"))
    assert b"an untouched argument" in sent
    assert b"contents-of-a-buffer" not in sent and b"value-of-a-variable" not in sent
    assert equipped.state() == before


@on("qemu-x86_64", full("qemu-arm64"))
def test_a_32_bit_program_has_its_own_numbers(equipped, tracewire):
    architecture = {"qemu-x86_64": "i386", "qemu-arm64": "armhf"}[equipped.board.name]
    tree = Archive("bookworm", architecture).tree(["busybox-static"], dependencies=False)
    equipped.copy_in({"/tmp/32/busybox": tree / "usr/bin/busybox"})
    compare_with_strace(equipped, tracewire, "/tmp/32/busybox wget -qO- "
                        "http://127.0.0.1:8080/passwd http://127.0.0.1:9/", 1)


@on("qemu-x86_64", full("qemu-s390x"))
def test_the_summary_counts_as_strace_does(equipped, tracewire):
    record(tracewire, equipped, "--syscalls", "--", "/tmp/bin/strace", "-c", "-U",
           "name,calls,errors", "-o", "/tmp/counts", "/tmp/bin/ls", "-lR", "/etc")
    theirs = {name: (int(calls), int(errors or 0)) for name, calls, errors in re.findall(
        r"(?m)^(?!total)(\w+) +(\d+) *(\d*)$", equipped.run("cat /tmp/counts").stdout)}
    rows = tracewire.jsonl("syscalls", "--summary", "--comm", "ls")
    ours = {row["name"]: (row["count"], row["errors"]) for row in rows if row["count"]}
    # It began under strace's name.
    assert {**ours, "execve": (1, 0)} == theirs
    assert [row["name"] for row in rows if row["unpaired"]] == ["exit_group"]
    failed = tracewire.jsonl("syscalls", "--failed", "--comm", "ls")
    assert len(failed) == sum(errors for _, errors in theirs.values())


@on("qemu-x86_64", full("qemu-arm"), full("qemu-s390x"))
def test_chosen_calls_come_live_with_paths_and_stacks(equipped, tracewire):
    rows = tracewire.jsonl("syscalls", *equipped.target, "--syscalls= FSYNC, *connect", "-g",
                           "--sysroot", equipped.sysroot, "--", "/tmp/calls", status=7)
    fsync, connect = calls_named(rows, ".*")
    assert texts(fsync) == ["/tmp/from-an-untouched-page"] and texts(connect)[1] == "@calls"
    assert fsync["stack_end"] == "complete"
    assert {"use_files", "main"} <= {frame.get("function") for frame in fsync["stack"]}
    assert [row["signal"] for row in rows if row["type"] == "signal"] == ["SIGUSR1"]
    assert [row["status"] for row in rows if row["type"] == "exit"] == [0, 7]


@on("qemu-x86_64", full("qemu-s390x"))
def test_a_running_process_shows_the_call_that_it_waits_in(guest, tracewire):
    guest.run("rm -f /tmp/fifo; mkfifo /tmp/fifo")
    reader = guest.start("exec /bin/busybox dd bs=1 count=1 <>/tmp/fifo")
    guest.run(f"until grep -q pipe /proc/{reader.pid}/wchan; do sleep 0.1; done")
    with tracewire.start("syscalls", *guest.target, "-p", reader.pid) as live:
        waiting = live.stdout.readline()
        guest.run("echo >/tmp/fifo")
        rest, _ = live.communicate(timeout=TIMEOUT)
    assert re.search(r" read\(0</tmp/fifo>, 0x\w+, 1\) <unfinished>", waiting)
    assert re.search(r" read\(0</tmp/fifo>, 0x\w+, 1\) = 1 <resumed>", rest)
    assert rest.endswith("+++ exited with 0 +++\n")


@on(full("qemu-x86_64"))
def test_after_a_loss_no_descriptor_keeps_a_path_that_may_be_stale(guest, tracewire):
    script = (f"exec 5</etc/passwd; kill -STOP {guest.agent.pid}; exec 5</etc/group; "
              f"dd if=/dev/zero of=/dev/null bs=1 count=5000; kill -CONT {guest.agent.pid}; "
              "exec 5<&-")
    tracewire("record", *guest.target, "--syscalls", "--buffer-size", "64K", "--",
              "taskset", 1, "sh", "-c", script)
    rows = tracewire.jsonl("syscalls")
    last = max(at for at, row in enumerate(rows) if row["type"] == "lost")
    closed, = (call for call in calls_named(rows[last:], "close")
               if call["args"][0]["value"] == "0x5")
    assert texts(closed) == []


@on(full("qemu-x86_64"), full("qemu-s390x"))
def test_a_thread_that_execs_goes_on_as_its_leader(equipped, tracewire):
    record(tracewire, equipped, "--syscalls", "--", "/tmp/calls", "thread", status=7)
    rows = tracewire.jsonl("syscalls")
    first, second = calls_named(rows, "execve")
    assert second["args"][1]["strings"] == ["again", "from", "a thread"]
    assert second["tid"] != first["tid"] and second["result"] == 0 and second["duration"]
    assert [(row["tid"], row["status"]) for row in rows if row["type"] == "exit"] == [
        (first["tid"], 7)]
