"""adb://, with Debian's adb here and its adbd in a guest."""

import shlex
import subprocess
from pathlib import Path

import pytest

from harness import Spec, build_agent, on, wait_until
from lab.debian import Archive, command_in
from recording import marker_numbers

pytestmark = pytest.mark.full
LIBRARIES = "usr/lib/x86_64-linux-gnu"


@pytest.fixture
def serial(guest, tracewire, tmp_path):
    """The guest's name in a private adb server, which looks for no other device."""
    tree = Archive("bookworm-backports", "amd64").tree(["adb", "adbd"])
    command = command_in(tree, "adb")
    command[2] += f":{tree}/{LIBRARIES}/android"
    adb = tmp_path / "bin/adb"
    adb.parent.mkdir()
    adb.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    adb.chmod(0o755)
    address = f"{guest.console_address[1:]}-adb"
    tracewire.env.update(HOME=str(tmp_path), ADB_SERVER_SOCKET=f"localabstract:{address}")
    tracewire.env.update(PATH=f"{adb.parent}:{tracewire.env['PATH']}", ADB_MDNS="0", ADB_USB="0",
                         ADB_EMU="0", ADB_LOCAL_TRANSPORT_MAX_PORT="1")
    build_agent(guest.spec.board)
    subprocess.run(["cp", "-a", tree / LIBRARIES, (tree / "usr/sbin/adbd").resolve(), guest.shared],
                   check=True)
    libraries = "/shared/x86_64-linux-gnu"
    daemon = guest.start(f"ADBD_PORT=4824 LD_LIBRARY_PATH={libraries}:{libraries}/android "
                         "exec /shared/adbd")
    name = f"127.0.0.1:{guest.ports[4824]}"

    def ask(*words):
        return subprocess.run([adb, *words], env=tracewire.env, capture_output=True, text=True,
                              timeout=60).stdout

    with subprocess.Popen([adb, "server", "nodaemon"], env=tracewire.env) as server:
        try:
            wait_until(lambda: address in Path("/proc/net/unix").read_text(), "adb's server")
            wait_until(lambda: ":4824" in guest.run("netstat -ltn").stdout, "adbd")
            wait_until(lambda: "connected to" in ask("connect", name), "the connection")
            wait_until(lambda: "device" in ask("get-state"), "the device")
            yield name
        finally:
            server.kill()
            daemon.signal("KILL")
            daemon.wait()


@on(Spec(agent="none"))
def test_adb_copies_runs_and_removes_the_agent(guest, tracewire, serial):
    program = guest.build("markers.c")
    before = guest.state()
    for url in "adb://", f"adb://{serial}":
        tracewire("record", "-t", url, "-e", "marker", "--", program, 5000)
        assert sorted(marker_numbers(tracewire.jsonl("report"))) == list(range(5000))
    assert not guest.run("find /tmp /run /dev/shm -path '*.tracewire*'").stdout
    assert guest.state() == before
    assert "adb -s other shell" in tracewire("record", "-t", "adb://other", status=1).stderr
