"""The harness lets no crash pass, whatever status a test accepts."""

import pytest

from harness import Tracewire


@pytest.mark.parametrize("script, status", [
    ("kill -SEGV $$", None),
    ("echo '==1==ERROR: AddressSanitizer: SEGV' >&2; exit 1", 1),
    ("echo 'a.c:1:2: runtime error: shift' >&2; exit 1", None)])
def test_a_crash_fails_a_test(tmp_path, script, status):
    with pytest.raises(pytest.fail.Exception, match="crashed"):
        Tracewire("sh", tmp_path)("-c", script, status=status)
