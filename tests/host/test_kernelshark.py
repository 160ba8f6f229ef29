"""KernelShark, under Xvfb, on exports with sparse CPUs. Screenshots stay in build/screenshots."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, TIMEOUT, wait_until

pytestmark = pytest.mark.full
# As root it would stop to warn, and could reach this machine's own tracefs.
AS_NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
FIND_WINDOW = "xdotool search --onlyvisible --name out.dat".split()
SCROLL_PLOTS_DOWN = "mousemove --window %1 1183 255 click 1 sleep 1".split()


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def rows_shown(folder, screenshot):
    """The CPUs that it plots, which it saves in its session when it quits."""
    with running("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "2400x1800x24",
                 stdout=subprocess.PIPE, text=True) as server:
        env = dict(PATH=os.environ["PATH"], HOME=str(folder), KS_USER_CACHE_DIR=str(folder),
                   XDG_RUNTIME_DIR=str(folder), DISPLAY=":" + server.stdout.readline().strip())

        def run(*command):
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout

        def has_drawn_tasks():
            run("import", "-window", "root", "-trim", screenshot)
            coloured = run("convert", screenshot, "-crop", "100%x25%+0+150", "-colorspace", "HSL",
                           "-format", "%[fx:mean.g]", "info:")
            return float(coloured or 0) > 0.003

        with running(*(AS_NOBODY if os.geteuid() == 0 else []), "kernelshark", "-i", "out.dat",
                     cwd=folder, env=env, stdout=subprocess.DEVNULL) as viewer:
            wait_until(lambda: run(*FIND_WINDOW), "its window")
            wait_until(has_drawn_tasks, "its plots")
            run(*FIND_WINDOW, *SCROLL_PLOTS_DOWN)
            run("import", "-window", "root", "-trim", screenshot.with_suffix(".lower.png"))
            run(*FIND_WINDOW, "windowfocus", "--sync")
            run("xdotool", "key", "ctrl+q")
            assert viewer.wait(TIMEOUT) == 0
    session = json.loads((folder / "lastsession.json").read_text())
    return session["data streams"][0]["CPUPlots"]


@pytest.mark.parametrize("cpus", [[0, 45, 63, 100], [100]], ids=str)
def test_sparse_cpus_are_on_their_own_rows(tracewire, corpus, cpus):
    if not all(map(shutil.which, ("kernelshark", "Xvfb", "xdotool", "import"))):
        pytest.skip("needs kernelshark, xvfb, xdotool and imagemagick")
    screenshot = BUILD / f"screenshots/kernelshark-{len(cpus)}.png"
    screenshot.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tracewire("export", corpus / "ftrace/arm64-sparse128.dat",
                  "--cpu", ",".join(map(str, cpus)), "--to", "trace.dat", "-o", folder / "out.dat")
        folder.chmod(0o777)
        (folder / "out.dat").chmod(0o644)
        assert rows_shown(folder, screenshot) == cpus
