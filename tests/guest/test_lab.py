"""The guests themselves: a failure or a hang in one must never pass for success."""

import pytest

from harness import REALTIME, LabError, Spec, on, on_boards


@on_boards
def test_output_and_status_come_back(guest):
    result = guest.run("uname -r; echo problem >&2; exit 7", check=False)
    assert (result.stdout.strip(), result.stderr, result.returncode) == (
        guest.kernel.release, "problem\n", 7)


@on(REALTIME)
def test_the_real_time_kernel_is_one(guest):
    assert "PREEMPT_RT" in guest.run("uname -v").stdout


def test_a_hang_fails(guest):
    job = guest.start("sleep 1000")
    with pytest.raises(LabError, match="hung in `sleep 1000`"):
        job.wait(0.2)
    job.signal()
    assert job.wait().returncode == 143


@pytest.mark.full
def test_a_panic_fails(boot):
    with pytest.raises(LabError, match="sysrq triggered crash"):
        boot(Spec(agent="none")).run("echo c >/proc/sysrq-trigger")
