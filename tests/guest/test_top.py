"""`top` in tmux, against a real kernel."""

import contextlib
import re

from harness import full, on
from proxy import Proxy
from terminal import Terminal


@contextlib.contextmanager
def busy(guest):
    job = guest.start(f"exec {guest.build('shares.c', '-pthread')} 100000")
    try:
        yield
    finally:
        job.signal("KILL")
        job.wait()


def choose(terminal, name):
    terminal.press("/", name, "Enter")
    terminal.expect(lambda screen: f"matching '{name}'" in screen and f"%  {name}" in screen)


@on("qemu-arm64", full("qemu-s390x"), full("qemu-arm"))
def test_keys_resize_and_a_lost_link(guest, tracewire):
    with busy(guest), Proxy(guest.ports[4823]) as proxy, \
            Terminal(tracewire, "top", "-t", proxy.url, "--key-file", guest.key_file, "-g",
                     "-F", 199, "--refresh", "300ms", "--sysroot", guest.sysroot) as terminal:
        screen = terminal.expect("sixty")
        assert " lost " in screen and re.search(r"0 \[[| ]+\] +\d+% +1 \[", screen)
        terminal.expect("[|||")
        choose(terminal, "sixty")
        terminal.press("Enter")
        terminal.expect(lambda screen: "CALLERS OF sixty" in screen and "main" in screen)
        terminal.press("t")
        terminal.expect(lambda screen: "THREAD" in screen and "shares-" in screen)

        for columns, lines in (20, 3), (50, 12), (160, 45):
            terminal.resize(columns, lines)
            terminal.expect(lambda screen: screen.startswith("tracewire top")
                            and (lines < 5 or screen.splitlines()[-1].startswith("q quit")))

        proxy.down.set()
        assert "shares-" in terminal.expect("LINK DOWN")
        proxy.down.clear()
        terminal.expect(lambda screen: "LINK DOWN" not in screen)
        terminal.press("f")
        terminal.expect("thirty")
        terminal.press("q")
        assert "SELF" not in terminal.expect("exit status 0")


@on("qemu-arm64")
def test_a_link_that_stays_down_ends_it_with_a_message(guest, tracewire):
    with Proxy(guest.ports[4823]) as proxy, \
            Terminal(tracewire, "top", "-t", proxy.url, "--key-file", guest.key_file,
                     "--reconnect", 1) as terminal:
        terminal.expect("samples/s")
        proxy.down.set()
        screen = terminal.expect("exit status 1")
    assert "link" in screen and "SELF" not in screen
    guest.stop_agent("TERM")


def test_it_needs_a_terminal(tracewire):
    assert "needs a terminal" in tracewire("top", status=2).stderr
