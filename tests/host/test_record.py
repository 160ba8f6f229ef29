"""record, stat and trace on this machine: software counters of their own children only."""

import contextlib
import os
import re
import resource
import signal
import socket
import stat
import subprocess
import threading

import pytest

from harness import TIMEOUT, Board, compile_program, free_ports, wait_until
from recording import ended, interrupted, losses, recording

SAMPLES = "-e", "cpu-clock:u"
COUNTS = "stat", "-e", "page-faults:u"


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(["setpriv", "--pdeathsig", "TERM", *map(str, command)],
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def listening(agent, tracewire, tmp_path):
    """The port of an agent on loopback that has the user's own key."""
    port, = free_ports(1)
    tracewire("keygen")
    with running(agent, "--listen", f"tcp://127.0.0.1:{port}", "--key-file",
                 tmp_path / "config/tracewire/key") as process:
        assert "listening" in process.stderr.readline()
        yield port


@pytest.mark.parametrize("arguments, words", [
    (["--filter", "pid > 1"], "must follow an -e"),
    (["-e", "cycles/perod=1/"], "did you mean 'period'"),
    (["-t", "board"], "ssh://"),
    (["-t", "ssh://-oProxyCommand=x"], "name a host"),
    (["-t", "a=local", "-t", "a=local"], "two targets are named a"),
    (["--trigger", "marker"], "need --last"),
    (["--last", "30"], "neither a time"),
    (["--keep", "2"], "--keep needs"),
    (["-C", "3-1"], "list of CPUs"),
    (["-p", "1", "-a"], "exclude each other"),
    (["--buffer-size", "64"], "a bare number is bytes"),
    (["--plan", "p", "-e", "uprobe:libc:free"], "name it with -t"),
    (["--print-cmdline", "-e", "cycles"], "cannot ask for"),
])
def test_wrong_usage(tracewire, arguments, words):
    assert words in tracewire("record", "--agent", "/none", *arguments, status=2).stderr


def test_kernel_parameters(tracewire):
    line = tracewire("record", "--print-cmdline", "-e", "sched,irq:*,kretprobe:vfs_read $retval",
                     "--graph", "a,b", "--buffer-size", "4M").stdout
    assert line.split() == ["ftrace=function_graph", "ftrace_graph_filter=a,b",
                            "trace_event=sched,irq:*", "kprobe_event=r,vfs_read,$retval",
                            "trace_buf_size=4096K", "trace_options=nooverwrite"]


def test_keygen_is_private_and_never_overwrites(tracewire, tmp_path):
    tracewire("keygen", "key")
    key = (tmp_path / "key").read_text()
    assert re.fullmatch(r"[0-9a-f]{64}\n", key)
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert "exists" in tracewire("keygen", "key", status=1).stderr
    assert (tmp_path / "key").read_text() == key


def test_the_old_file_moves_only_once_recording_has_started(agent, tracewire, tmp_path):
    (tmp_path / "trace.twr").write_text("precious")
    assert "cannot run" in tracewire("record", *SAMPLES, "--", "/no/such", status=1).stderr
    assert [path.name for path in tmp_path.glob("trace*")] == ["trace.twr"]
    tracewire("record", *SAMPLES, "--", "sh", "-c", "exit 7", status=7)
    assert (tmp_path / "trace.twr.old").read_text() == "precious"
    assert "cannot create" in tracewire("record", *SAMPLES, "-o", "no/file", "--", "touch", "ran",
                                        status=1).stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("answer, words", [("echo Welcome to the board, friend", "not `tracewire"),
                                           ("exit 127", "status 127")])
def test_a_command_that_leads_to_no_agent(tracewire, answer, words):
    assert words in tracewire(*COUNTS, "-t", f"exec:{answer}", "--", "true", status=1).stderr


def test_programs_are_kept_for_later_but_only_those_that_ran(pipeline, tracewire, tmp_path):
    program = tmp_path / "program"
    program.write_bytes(pipeline.read_bytes())
    program.chmod(0o700)
    tracewire("record", *SAMPLES, "-g", "--", program, 3)
    program.unlink()
    assert "checksum_block (inlined)" in tracewire("report").stdout
    assert [image["path"] for image in tracewire.jsonl("images")] == [str(program)]


def test_ctrl_c_at_a_terminal_keeps_everything(pipeline, tracewire):
    with recording(tracewire, *SAMPLES, "--", pipeline, 10 ** 6, start_new_session=True) as process:
        wait_until(lambda: "mix" in tracewire("report", status=None).stdout, "samples")
        os.killpg(process.pid, signal.SIGINT)
        count = re.search(r"([\d,]+) sample", ended(process))[1]
    assert len(tracewire.jsonl("report", "--strict")) == int(count.replace(",", ""))


def test_a_file_that_cannot_grow_stops_the_recording(pipeline, tracewire):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    result = tracewire("record", *SAMPLES, "-g", "--", pipeline, 10 ** 6, preexec_fn=limit_size,
                       status=1)
    assert "cannot write trace.twr" in result.stderr
    assert "cut off at offset" in tracewire("report").stderr


def test_rotation_keeps_the_newest_files(pipeline, tracewire, tmp_path):
    loop = ("until [ -e trace.0005.twr ]; do for i in $(seq 99); do /bin/true; done; "
            f"{pipeline} 1; done")
    tracewire("record", *SAMPLES, "-g", "--rotate", "1K", "--keep", 2, "--", "sh", "-c", loop)
    files = sorted(tmp_path.glob("*.twr"))
    assert len(files) == 2 and files[0].name >= "trace.0004.twr"
    records = tracewire.jsonl("report", files[0], "--strict")
    assert {"sh", "true", "seq", "pipeline"} >= {record["comm"] for record in records}
    assert all("module" in record["stack"][0] for record in records)


def test_stat_names_a_missing_counter_and_keeps_the_rest(pipeline, tracewire):
    missing = "software/config=0xffff/u"
    rows = tracewire.jsonl("stat", "-r", 2, "-e", f"{missing},{{task-clock,page-faults}}:u",
                           "--strict", "--", pipeline, 2, status=3)
    assert [row["event"] for row in rows] == [missing, "task-clock", "page-faults", "elapsed",
                                              "user", "system"]
    assert "no such counter" in rows[0]["missing"]
    assert rows[1]["unit"] == "ns" and rows[1]["runs"] == 2
    assert 512 <= rows[2]["value"] < 1024 and not rows[2]["scaled"]


def test_intervals_and_cpus_add_up_to_the_total(pipeline, tracewire):
    rows = tracewire.jsonl(*COUNTS, "-I", 10, "--per-cpu", "--", pipeline, 8)
    assert len({row["time"] for row in rows}) > 1
    assert 8 * 256 <= sum(row.get("value", 0) for row in rows) < 8 * 256 + 500
    assert not any(row.get("scaled") for row in rows)


def test_trace_ends_quietly_when_its_reader_does(pipeline, tracewire):
    with tracewire.start("trace", *SAMPLES, "--format=jsonl", "--", pipeline, 10 ** 6) as process:
        assert process.stdout.readline().startswith('{"type":"sample"')
        process.stdout.close()
        assert process.wait(TIMEOUT) == 0 and process.stderr.read() == ""


@pytest.mark.threads
def test_a_host_name_and_the_user_s_own_key(listening, tracewire):
    result = tracewire(*COUNTS, "-t", f"tcp://localhost:{listening}", "--", "echo", "hello")
    assert result.stdout.startswith("hello\n") and "page-faults" in result.stdout


def serve_as_hypervisor(listener, ports):
    """Firecracker's handshake, in front of an agent on loopback."""
    with listener.accept()[0] as host:
        word, port = host.recv(64).split()
        if word != b"CONNECT" or int(port) not in ports:
            return
        host.sendall(b"OK 1073741824\n")
        subprocess.run(["socat", "-", f"TCP:127.0.0.1:{ports[int(port)]}"], stdin=host, stdout=host)


@pytest.mark.threads
@pytest.mark.parametrize("suffix, words", [("", "page-faults"), (":52", "page-faults"),
                                           (":53", "does not listen on vsock port 53")])
def test_a_hypervisor_s_socket(listening, tracewire, tmp_path, suffix, words, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("v.sock")
        listener.listen()
        ports = {4823: listening, 52: listening}
        threading.Thread(target=serve_as_hypervisor, args=(listener, ports), daemon=True).start()
        result = tracewire(*COUNTS, "-t", f"vsock+unix://v.sock{suffix}", "--", "true", status=None)
    assert words in result.stdout + result.stderr


@pytest.mark.threads
@pytest.mark.parametrize("address", ["127.0.0.1", "[::1]"])
def test_stalled_peers_do_not_keep_a_calling_agent_out(agent, tracewire, tmp_path, address):
    port, = free_ports(1)
    tracewire("keygen", "key")
    with tracewire.start(*COUNTS, "-t", f"listen://{address}:{port}", "--key-file", "key", "--",
                         "true") as process, contextlib.ExitStack() as stack:
        stack.callback(process.kill)
        if "waiting" not in process.stderr.readline() and address == "[::1]":
            pytest.skip("this machine has no IPv6")
        for _ in range(40):
            stack.enter_context(socket.create_connection((address.strip("[]"), port)))
        with running(agent, "--connect", f"tcp://{address}:{port}", "--key-file", tmp_path / "key"):
            ended(process)


@pytest.mark.threads
def test_a_target_that_cannot_be_reached_is_left_out(pipeline, tracewire):
    result = tracewire("record", *SAMPLES, "-t", "gone=exec:false", "-t", "here=local", "--",
                       pipeline, 2, status=1)
    assert "gone: no agent answered" in result.stderr
    assert {record["target"] for record in tracewire.jsonl("report")} == {"here"}


def use_of(pid):
    with open(f"/proc/{pid}/schedstat") as schedstat, open(f"/proc/{pid}/status") as status:
        peak = re.search(r"VmHWM:\s*(.*)", status.read())[1]
        return f"{int(schedstat.read().split()[0]) / 1e9:.3f} s of CPU, {peak} at most"


def have_samples(tracewire, count):
    lines = tracewire("report", "--format=jsonl", "--max-stack", 1).stdout
    return len(set(re.findall(r'"type":"sample","target":"(\w+)"', lines))) == count


@pytest.mark.parametrize("count", [4, pytest.param(64, marks=pytest.mark.full)])
def test_many_agents_lose_nothing(pipeline, tracewire, count):
    with contextlib.ExitStack() as stack:
        # They mostly sleep, or 64 of them would starve the agents.
        ticker = compile_program(Board.named("qemu-x86_64"), "markers.c")
        children = [stack.enter_context(running(ticker, 10 ** 9, 20000, "/dev/null"))
                    for _ in range(count)]
        targets = [word for child in children
                   for word in ("-t", f"t{child.pid}=local", "-p", child.pid)]
        options = "-e", "cpu-clock:u/period=100000/", "-g", "--strict"
        with recording(tracewire, *options, *targets) as process:
            wait_until(lambda: have_samples(tracewire, count), "samples from all")
            print("the host's use:", use_of(process.pid))
            summary = interrupted(process)
    print(summary)
    assert f"from {count} targets" in summary
    records = tracewire.jsonl("report")
    assert not losses(records)
    assert {(record["target"], record["pid"]) for record in records} == {
        (f"t{child.pid}", child.pid) for child in children}
    assert [record["time"] for record in records] == sorted(record["time"] for record in records)
