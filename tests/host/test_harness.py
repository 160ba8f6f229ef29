"""The harness lets no crash pass, whatever status a test accepts."""

import pytest

from harness import ROOT, Tracewire
from lab.base import run
from sanitizers import sanitizers_watching


@pytest.mark.parametrize("script, status", [
    ("kill -SEGV $$", None),
    ("echo '==1==ERROR: AddressSanitizer: SEGV' >&2; exit 1", 1),
    ("echo 'a.c:1:2: runtime error: shift' >&2; exit 1", None)])
def test_a_crash_fails_a_test(tmp_path, script, status):
    with pytest.raises(pytest.fail.Exception, match="crashed"):
        Tracewire("sh", tmp_path)("-c", script, status=status)


@pytest.mark.parametrize("variant, fault, report", [
    ("asan", "overrun", "insufficient space|heap-buffer-overflow"),
    ("asan", "overflow", "signed integer overflow"),
    ("tsan", "race", "data race")])
def test_a_report_that_nobody_reads_fails_a_test(tmp_path, variant, fault, report):
    program = tmp_path / variant / "faults"
    program.parent.mkdir()
    as_tracewire_is_built = (f"faults: ; $({variant}_CC) $({variant}_LDFLAGS) "
                             f"tests/programs/faults.c -o {program}")
    run(["make", "-s", "--eval", as_tracewire_is_built, "faults"], cwd=ROOT)
    runner = Tracewire(program, tmp_path)
    with pytest.raises(pytest.fail.Exception, match=report), sanitizers_watching(runner.env):
        runner.start(fault).communicate()
