"""`syscalls` on recordings: one of tests/programs/calls.c, and others' without taps."""

import random
import re
from collections import Counter

import pytest

import wire

RECORDING = "s390x-syscalls.twr"


def test_the_text_has_what_the_program_passed(tracewire, real):
    text = tracewire("syscalls", real(RECORDING)).stdout
    for line in (r'openat(AT_FDCWD</tmp>, "/tmp/from-an-untouched-page", O_RDWR|O_CREAT, 0640) = '
                 '3</tmp/from-an-untouched-page>',
                 r'rename("/tmp/from-an-untouched-page", "/tmp/a \"b\"\\c") = 0',
                 'getxattr("/etc", "user.untouched", NULL, 0) = -1 E',
                 'connect(4<socket>, {AF_UNIX, "@calls"}, 8) = 0',
                 'execve("/tmp/calls", ["again", "an untouched argument", ""], ',
                 'prctl(PR_SET_NAME, "worker") = 0', "--- SIGUSR1 ---", "rt_sigreturn() = 0",
                 "+++ exited with 7 +++"):
        assert f" {line}" in text


def test_json_the_summary_and_the_choices_agree(tracewire, real):
    file = real(RECORDING)
    calls = [row for row in tracewire.jsonl("syscalls", file) if row["type"] == "syscall"]
    summary = tracewire.jsonl("syscalls", "--summary", file)
    assert {row["name"]: row["count"] + row["unpaired"] for row in summary} == Counter(
        call["name"] for call in calls)
    assert sum(row["total"] for row in summary) == sum(call.get("duration", 0) for call in calls)
    failed = [call for call in calls if "errno" in call]
    assert failed and tracewire.jsonl("syscalls", "--failed", file) == failed
    assert tracewire.jsonl("syscalls", "--failed", "--syscalls= OPEN*", file) == [
        call for call in failed if call["name"] == "openat"]
    table = tracewire("syscalls", "--summary", file).stdout
    assert re.search(rf" {sum('duration' in call for call in calls)} +{len(failed)} +\d+ +total$",
                     table)


def test_an_export_without_descriptors_still_has_the_strings(tracewire, real):
    text = tracewire("syscalls", real(RECORDING.replace(".twr", ".dat"))).stdout
    assert ' openat(AT_FDCWD, "/tmp/from-an-untouched-page", O_RDWR|O_CREAT, 0640) = 3 <' in text


@pytest.mark.parametrize("words, status, message", [
    ((), 1, "has no system calls; record them with --syscalls"),
    (("--syscalls=conect",), 2, "did you mean 'connect'"),
    (("--syscalls=" + "read," * 200,), 2, "use globs"),
])
def test_refusals(tracewire, real, words, status, message):
    assert message in tracewire("syscalls", *words, real("arm-events.twr"), status=status).stderr


@pytest.mark.parametrize("seed", range(12))
def test_damaged_events_give_only_printable_lines(tracewire, real, seed):
    chance, frames = random.Random(seed), [wire.FILE_HEADER]
    for kind, target, _, stored in wire.frames(real(RECORDING)):
        if kind == wire.PAGES:
            pages = bytearray(wire.expand(stored[1], stored[wire.HEADER.size + 4:]))
            for at in chance.sample(range(24, len(pages)), len(pages) // 200):
                pages[at] = chance.choice((0, 1, 27, 255, chance.randrange(256)))
            header = wire.HEADER.pack(kind, 0, target, len(pages), 0)
            stored = header + wire.checksum(header, bytes(pages)) + pages
        frames.append(stored)
    (tracewire.folder / "trace.twr").write_bytes(b"".join(frames))
    text = tracewire("syscalls", status=None).stdout
    assert text and not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", text)
    assert tracewire.jsonl("syscalls", status=None)
