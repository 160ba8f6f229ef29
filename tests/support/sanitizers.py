"""Makes a sanitizer's report fail the test, however the program was started."""

import contextlib
import functools
import subprocess
import tempfile
from pathlib import Path

import pytest


@contextlib.contextmanager
def sanitizers_watching(env):
    """Reports go to files, since a test may close stderr, ignore it or give it to a terminal."""
    with tempfile.TemporaryDirectory(prefix="sanitizers-") as name:
        Path(name).chmod(0o777)  # some tests run as another user
        for sanitizer in ("ASAN", "UBSAN", "TSAN"):
            env[f"{sanitizer}_OPTIONS"] = f"log_path={name}/report"
        env["UBSAN_OPTIONS"] += ":print_stacktrace=1"
        yield
        if reports := [path.read_text(errors="replace") for path in Path(name).iterdir()]:
            pytest.fail("a sanitizer reported:\n" + "\n".join(reports), pytrace=False)


@functools.cache
def launcher(program) -> list:
    """gcc 12's TSan cannot start where addresses are as random as newer kernels make them."""
    fixed_addresses = ["setarch", "--addr-no-randomize"]
    if Path(program).parent.name == "tsan" and subprocess.run(
            [*fixed_addresses, "true"], capture_output=True).returncode == 0:
        return [*fixed_addresses, program]
    return [program]
