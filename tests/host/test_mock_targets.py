"""The host against targets that lie, or that no guest here can be."""

import json
import os
import pty
import shlex
import struct
import sys

import pytest

from harness import ROOT
from wire import CONTROL, METADATA, SAMPLES, TIMED, recorded

ESCAPE = "\x1b]0;owned\x07"


@pytest.fixture
def mock(tmp_path):
    def target(name="", **part):
        path = tmp_path / f"{name}part.json"
        path.write_text(json.dumps(part))
        command = shlex.join(["env", f"PYTHONPATH={ROOT}/scripts", sys.executable,
                              f"{ROOT}/tests/support/mock_agent.py", str(path)])
        return "-t", f"{name}{'=' if name else ''}exec:{command}"

    return target


@pytest.mark.parametrize("part, words", [
    (dict(hello=dict(protocol=99, version="9.0")), "speaks protocol 99"),
    (dict(frames=[(METADATA, dict(guest=dict(host_target=0)))]), "broke the protocol"),
    (dict(frames=[(METADATA, dict(target=dict(origin=1)))]), "broke the protocol"),
    (dict(frames=[(7, "00" * 16)]), "broke the protocol"),
    (dict(frames=[(TIMED, "ffffffffff0f")]), "broke the protocol"),
])
def test_a_target_cannot_say_what_is_not_its_to_say(tracewire, mock, part, words):
    assert words in tracewire("record", *mock(**part), "-e", "cpu-clock:u", status=1).stderr


def test_a_target_chooses_neither_its_cache_nor_another_s_name(tracewire, mock, tmp_path):
    lying = dict(target=dict(origin=1, name="other", hostname="../../x"))
    tracewire("record", "-e", "cpu-clock:u", *mock("a", **lying), *mock("b", **lying))
    targets = [body for _, name, body, _ in recorded(tmp_path / "trace.twr") if name == "target"]
    assert [target.name for target in targets] == ["a", "b"]
    assert len({1, targets[0].origin, targets[1].origin}) == 3


def test_samples_that_cannot_be_unpacked_are_a_loss(tracewire, mock):
    chunk = struct.pack("<HHI", 0, 0, 4) + b"\xff" * 4
    result = tracewire("record", *mock(frames=[(SAMPLES, chunk.hex())]), "-e", "cpu-clock:u",
                       "--strict", status=3)
    assert "damaged" in result.stderr


def test_a_target_s_text_stays_text_on_a_terminal(tracewire, mock):
    ours, theirs = pty.openpty()
    frames = [(CONTROL, dict(output=dict(fd=1), data=f"out{ESCAPE}\n")),
              (METADATA, dict(notice=dict(subject=f"note{ESCAPE}")))]
    tracewire("stat", *mock(target=dict(hostname=ESCAPE), frames=frames), "-e", "cpu-clock", "--",
              "x", stdout=theirs, stderr=theirs, env={"PAGER": "", "NO_COLOR": "1"})
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = terminal.read(65536).decode()
    assert "out\\x1b" in shown and "note\\x1b" in shown and ESCAPE[:2] not in shown


def vcpu_threads(tracewire, mock, files, guest_of):
    tracewire("record", "-e", "cpu-clock:u", *mock("host", files=files), *mock("guest"),
              "--guest-of", guest_of)
    (target, guest, data), = [(target, body, data) for target, name, body, data
                              in recorded(tracewire.folder / "trace.twr") if name == "guest"]
    assert (target, guest.host_target) == (1, 0)
    return [thread for thread, in struct.iter_unpack("<I", data)]


def test_vcpu_numbers_are_not_cpu_numbers(tracewire, mock):
    files = {f"/sys/kernel/debug/kvm/500-12/vcpu{number}/pid": f"{600 + number}\n"
             for number in (0, 1, 8, 9, 16)}
    files["/sys/kernel/debug/kvm/exits"] = "1\n"
    assert vcpu_threads(tracewire, mock, files, "host") == [600, 601, 608, 609, 616]


def test_vcpus_are_found_by_name_without_debugfs(tracewire, mock):
    names = {500: "qemu-system-x86", 503: "CPU 10/KVM", 504: "CPU 2/KVM"}
    files = {f"/proc/500/task/{thread}/comm": name for thread, name in names.items()}
    files.update({f"/proc/{thread}/comm": f"{name}\n" for thread, name in names.items()})
    assert vcpu_threads(tracewire, mock, files, "host:500") == [504, 503]
