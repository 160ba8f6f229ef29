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


@on("qemu-arm64", full("qemu-s390x"), full("qemu-arm"))
def test_opening_hiding_and_focusing(guest, tracewire):
    with busy(guest), Terminal(tracewire, "top", *guest.target, "-g", "-F", 199, "--no-inline",
                               "--refresh", "300ms", "--sysroot", guest.sysroot) as terminal:
        assert "burn" not in terminal.expect("thirty")
        terminal.press("i")
        terminal.expect("burn (inlined)")
        choose(terminal, "sixty")
        terminal.press("o")
        terminal.expect(lambda screen: "LINES OF sixty" in screen and "sixty shares.c:" in screen)
        terminal.press("o")
        terminal.expect(lambda screen: "ADDRESSES OF sixty" in screen and "sixty+0x" in screen)
        terminal.press("Left")
        choose(terminal, "sixty")
        terminal.press("F", "Left")
        terminal.expect(lambda screen: "focus on sixty" in screen and "%  main" in screen
                        and "thirty" not in screen)
        choose(terminal, "sixty")
        terminal.press("h", "Left")
        terminal.expect(lambda screen: "%  burn" in screen and "%  sixty" not in screen)
        terminal.press("u")
        terminal.expect("thirty")
        terminal.press("P")
        terminal.expect(lambda screen: "PROCESS" in screen and "shares-" in screen)
        terminal.press("q")
        terminal.expect("exit status 0")


@on("qemu-arm64", full("qemu-s390x"), full("qemu-arm"))
def test_jsonl_needs_no_terminal(guest, tracewire):
    rows = tracewire.jsonl("top", *guest.target, "-g", "--refresh", "100ms", "--focus", "sixty",
                           "--no-inline", "--sysroot", guest.sysroot, "--",
                           guest.build("shares.c", "-pthread"), 10)
    assert not {"burn", "thirty"} & {row["function"] for row in rows}
    assert sum(row["self"] for row in rows) == \
        sum(row["total"] for row in rows if row["function"] == "sixty") > 0


def test_it_needs_a_terminal(tracewire):
    assert "needs a terminal" in tracewire("top", status=2).stderr
