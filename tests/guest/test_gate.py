"""--fail-if on real kernels, whose clocks count instructions so that no load disturbs them."""

import os
import re
import shutil
import subprocess

import pytest

from graph_guests import steady
from harness import ROOT, Board, compile_program, full, on

GATE = 4
RULE = ("--fail-if", "total > +10%")
BOARDS = [steady("qemu-s390x"), full(steady("qemu-arm")), full(steady())]


def builds(guest):
    return [guest.build("frames.c", f"-DSLOWDOWN={percent}", name=f"frames{percent}")
            for percent in (0, 25)]


def verdicts(result):
    """By rule's subject: the verdict and the change in percent."""
    return {what: (verdict, float(change)) for verdict, what, change in re.findall(
        r"tracewire: ([\w ]+): '(.*) > .*?'.*: ([-+][\d.]+)%", result.stderr)}


def record_builds(guest, tracewire, event, frames):
    plain, slow = builds(guest)
    for name, program in ("old", plain), ("same", plain), ("slow", slow):
        tracewire("record", *guest.target, "-e", event, "--strict", "-o", f"{name}.twr", "--",
                  program, frames)
    return plain


@on(*BOARDS)
def test_profile_finds_a_planted_slowdown(guest, tracewire):
    record_builds(guest, tracewire, "cpu-clock", 40)
    profile = ("profile", "--diff", "old.twr", "--sysroot", guest.sysroot, *RULE, "--fail-if",
               "render > +10%", "--fail-if", "simulate > +10%")
    tracewire(*profile, "same.twr")
    found = verdicts(tracewire(*profile, "slow.twr", status=GATE))
    assert found["total"] == ("FAILED", pytest.approx(25, abs=3))
    assert found["render"] == ("FAILED", pytest.approx(50, abs=15))
    assert found["simulate"][0] != "FAILED"


@on(*BOARDS)
def test_spans_finds_a_planted_slowdown(guest, tracewire):
    plain = record_builds(guest, tracewire, "marker", 20)
    spans = ("spans", "--diff", "old.twr", "--fail-if", "frame > +10%", "--fail-if",
             "frame p50 > +10%")
    tracewire(*spans, "same.twr")
    assert verdicts(tracewire(*spans, "slow.twr", status=GATE)) == {
        "frame": ("FAILED", pytest.approx(25, abs=3)),
        "frame p50": ("FAILED", pytest.approx(25, abs=3))}
    live = tracewire("spans", *guest.target, "-e", "marker", "--diff", "old.twr", "--fail-if",
                     "frame count > +0%", "--", plain, 21, status=GATE)
    assert verdicts(live) == {"frame count": ("FAILED", 5.0)}


@on(*BOARDS)
def test_stat_finds_a_planted_slowdown(guest, tracewire):
    plain, slow = builds(guest)
    stat = ("stat", *guest.target, "-e", "task-clock", "-r", 3)
    tracewire(*stat, "--format", "jsonl", "-o", "old.jsonl", "--", plain, 10)
    compare = (*stat, "--baseline", "old.jsonl", "--fail-if", "task-clock > +10%")
    assert verdicts(tracewire(*compare, "--", plain, 10)) == {
        "task-clock": ("passed", pytest.approx(0, abs=2))}
    assert verdicts(tracewire(*compare, "--", slow, 10, status=GATE)) == {
        "task-clock": ("FAILED", pytest.approx(25, abs=2))}


# In place of gate.sh: the guide's own, for each build in turn. Each has a path of its own, since
# the guest caches a shared folder.
JOBS = """
for build in "$@"; do
    sed "s|build/bench|build/$build/bench|" guide.sh >job.sh
    sh job.sh 2>>errors.txt
    echo "$build $?"
done
"""


@pytest.mark.full
def test_the_guides_method_tells_a_slowdown_from_none(tracewire):
    script, boot = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/ci.md").read_text(), re.S)
    folder = tracewire.folder
    for name, percent in ("plain", 0), ("slow", 25):
        (folder / "build" / name).mkdir(parents=True)
        shutil.copy(compile_program(Board.named("qemu-arm64"), "frames.c", f"-DSLOWDOWN={percent}"),
                    folder / "build" / name / "bench")
    (folder / "guide.sh").write_text(script)
    (folder / "gate.sh").write_text(JOBS)
    # The lab keeps its kernels in the real cache, and tracewire its files in the test's home.
    (folder / "tracewire").write_text(
        f'#!/bin/sh\nHOME={folder} XDG_CACHE_HOME= XDG_DATA_HOME= exec {tracewire.program} "$@"\n')
    (folder / "tracewire").chmod(0o755)
    env = {**os.environ, "TRACEWIRE_SOURCE": str(ROOT), "PATH": f"{folder}:{os.environ['PATH']}"}

    def run_jobs(*names):
        return subprocess.run(f"{boot.strip()} {' '.join(names)}", shell=True, check=True, env=env,
                              cwd=folder, stdout=subprocess.PIPE, text=True).stdout.splitlines()

    assert run_jobs("plain") == ["plain 0"]
    results = [line for _ in range(4) for line in run_jobs(*["plain", "slow"] * 5)]
    print(*re.findall(r".*'total > .*", (folder / "errors.txt").read_text()), sep="\n")
    assert results == ["plain 0", f"slow {GATE}"] * 20
    assert re.search(r"FUNCTION\n.*%.*  work ", (folder / "report.txt").read_text())
    assert (folder / "report.html").stat().st_size
