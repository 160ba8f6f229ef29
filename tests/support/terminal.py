"""A program in a tmux window of its own server."""

import shlex
import subprocess

from harness import wait_until


class Terminal:
    def __init__(self, tracewire, *arguments, env=None, size=(100, 30)):
        self.tracewire = tracewire
        line = shlex.join(["env", "-u", "PAGER", "-u", "LESS", "-u", "NO_COLOR", "LC_ALL=C.UTF-8",
                           *(f"{name}={value}" for name, value in (env or {}).items()),
                           str(tracewire.program), *map(str, arguments)])
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c",
                  f"{line}; echo \"exit status $?\"; read -r _")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *arguments) -> str:
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket",
                               *map(str, arguments)], cwd=self.tracewire.folder,
                              env=self.tracewire.env, check=True, stdout=subprocess.PIPE,
                              text=True).stdout

    def screen(self, *options) -> str:
        return self.tmux("capture-pane", "-p", *options)

    def press(self, *keys) -> None:
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines) -> None:
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def expect(self, condition) -> str:
        """Waits for some text, or for a function of the screen to hold. Returns the screen."""
        seen = ""

        def holds():
            nonlocal seen
            seen = self.screen()
            return condition(seen) if callable(condition) else condition in seen

        try:
            wait_until(holds, f"the terminal to show {condition}")
        finally:
            print(seen)
        return seen
