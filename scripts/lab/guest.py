"""Boots a board under QEMU and runs commands in it, independently of the agent."""

import itertools
import secrets
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import Future, TimeoutError as FutureTimeout
from dataclasses import dataclass
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP
from typing import Callable, Self

from .base import CACHE, LabError
from .board import Board, build_agent
from .devices import Devices, Share, usb_devices, virtio_devices
from .initramfs import package_root, write_initramfs
from .kernel import kernel_for

# Only a hang reaches this, even under emulation on an overloaded machine.
TIMEOUT = 300.0
AGENT_PORT = 4823
FORWARDED_PORTS = (22, AGENT_PORT, 4824, 4825)
DIAL_OUT_ADDRESS = "10.0.2.100"
AGENT = "/usr/bin/tracewire-agent"
# A job of ours that ends with one of these fails its test, even if that ignores the status.
CRASH_SIGNALS = (SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV)
KEY_FILE = "/etc/tracewire.key"


@dataclass(frozen=True)
class Spec:
    """What to boot. docs/testing.md describes the fields."""

    board: str = "qemu-x86_64"
    kernel: str = ""
    agent: str = ""
    cpus: int = 2
    memory: int = 512
    cmdline: str = ""
    packages: tuple[str, ...] = ()
    shares: tuple[Path, ...] = ()
    qemu: tuple[str, ...] = ()

    def __str__(self) -> str:
        words = [self.board, self.kernel, self.agent and f"agent-{self.agent}",
                 f"{self.cpus}cpus" if self.cpus != Spec.cpus else "",
                 f"{self.memory}M" if self.memory != Spec.memory else ""]
        return "+".join(word for word in words if word)


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def wait_until(condition: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"gave up waiting for {what} after {timeout:.0f} s")
        time.sleep(0.05)


class Job:
    """A shell command in a guest, in a process group of its own."""

    def __init__(self, guest: "Guest", command: str, script: Path) -> None:
        self.guest = guest
        self.command = command
        self.script = script
        self.status: Future[int] = Future()

    def read(self, suffix: str) -> str:
        path = self.script.with_suffix(suffix)
        return path.read_text(errors="replace") if path.exists() else ""

    @property
    def stdout(self) -> str:
        return self.read(".out")

    @property
    def stderr(self) -> str:
        return self.read(".err")

    @property
    def pid(self) -> int:
        wait_until(lambda: self.read(".pid").endswith("\n"), f"`{self.command}` to start")
        return int(self.read(".pid"))

    def signal(self, name: str = "TERM") -> None:
        self.guest.run(f"kill -{name} -{self.pid}", check=False)

    def wait(self, timeout: float | None = TIMEOUT) -> subprocess.CompletedProcess[str]:
        try:
            status = self.status.result(timeout)
        except FutureTimeout:
            raise self.guest.failure(f"hung in `{self.command}`\n{self.stderr[-2000:]}") from None
        if status - 128 in CRASH_SIGNALS and "tracewire" in self.command:
            raise self.guest.failure(f"saw `{self.command}` crash\n{self.stderr[-2000:]}")
        return subprocess.CompletedProcess(self.command, status, self.stdout, self.stderr)


class Guest:
    """A running guest. `shared` is its /shared; `close` or the end of this process stops it."""

    def __init__(self, spec: Spec, interactive: bool = False) -> None:
        self.spec = spec
        self.board = Board.named(spec.board)
        self.kernel = kernel_for(self.board, spec.kernel)
        self.root = package_root(self.board, spec.packages)
        self.key = secrets.token_hex(32)
        self.agent: Job | None = None
        files = {KEY_FILE: f"{self.key}\n".encode()}
        if spec.agent != "none":
            files[AGENT] = build_agent(spec.agent or self.board.agent or spec.board).read_bytes()

        (CACHE / "run").mkdir(exist_ok=True)
        self.work = Path(tempfile.mkdtemp(dir=CACHE / "run"))
        self.shared = self.work / "shared"
        (self.shared / ".jobs").mkdir(parents=True)
        self.key_file = self.work / "key"
        self.key_file.touch(0o600)
        self.key_file.write_bytes(files[KEY_FILE])
        self.dial_out_port, *ports = free_ports(len(FORWARDED_PORTS) + 1)
        self.ports = dict(zip(FORWARDED_PORTS, ports))
        self.console_address = f"\0tracewire-console-{secrets.token_hex(8)}"
        self.url = f"tcp://127.0.0.1:{self.ports[AGENT_PORT]}"

        self._numbers = itertools.count()
        self._jobs = {"ready": Job(self, "boot", self.work / "boot")}
        self._stopped = False
        self._launch(files, interactive)
        try:
            self._jobs["ready"].wait()
            self.run(f"chmod 600 {KEY_FILE}")
            if spec.agent != "none":
                self.start_agent()
        except BaseException:
            self.close()
            raise

    def _devices(self) -> Devices:
        shares = [Share(self.shared, "/shared", writable=True),
                  Share(self.kernel.folder / "lib/modules", "/lib/modules"),
                  *(Share(path.resolve(), str(path.resolve())) for path in self.spec.shares)]
        forwards = "".join(f",hostfwd=tcp:127.0.0.1:{outside}-:{inside}"
                           for inside, outside in self.ports.items())
        dial_out = (f",guestfwd=tcp:{DIAL_OUT_ADDRESS}:{AGENT_PORT}-"
                    f"cmd:socat - TCP:127.0.0.1:{self.dial_out_port}")
        network = f"user,id=net,restrict=on,ipv6=off{forwards}{dial_out}"
        if self.board.virtio:
            return virtio_devices(self.board, network, shares)
        return usb_devices(network, shares)

    def _machine(self) -> list[str]:
        board = self.board
        cpus = min(self.spec.cpus, int(board.most_cpus or self.spec.cpus))
        words = ["-smp", str(cpus), "-m", board.memory or str(self.spec.memory),
                 "-kernel", str(self.kernel.image)]
        if board.device_tree:
            words += ["-dtb", str(self.kernel.device_tree(board.device_tree))]
        return words

    def _launch(self, files: dict[str, bytes], interactive: bool) -> None:
        devices = self._devices()
        initramfs = write_initramfs(self.work, self.board, self.root, self.kernel,
                                    files | devices.files)
        cmdline = (f"console={self.board.console} quiet panic=-1 oops=panic mitigations=off "
                   f"cryptomgr.notests {self.board.cmdline} {self.spec.cmdline}")
        console = ("stdio,signal=off" if interactive else
                   f"socket,path={self.console_address[1:]},abstract=on,server=on,wait=off")
        self._control, theirs = socket.socketpair()
        with theirs, open(self.work / "qemu.log", "w") as log:
            self.qemu = subprocess.Popen(
                ["setpriv", "--pdeathsig", "TERM", *self.board.qemu_command(), "-accel", "tcg",
                 "-nodefaults", "-display", "none", "-no-reboot", *self._machine(),
                 "-initrd", initramfs, "-append", cmdline, "-serial", "chardev:console",
                 "-chardev", f"{console},id=console,logfile={self.work}/console.log",
                 "-chardev", f"socket,id=jobs,fd={theirs.fileno()}",
                 *devices.arguments, *self.spec.qemu],
                pass_fds=[theirs.fileno()], stderr=log, start_new_session=not interactive,
                stdin=None if interactive else subprocess.DEVNULL)
        threading.Thread(target=self._collect_statuses, daemon=True).start()

    def _collect_statuses(self) -> None:
        try:
            for line in self._control.makefile():
                name, status = line.split()
                self._jobs[name].status.set_result(int(status))
        except ConnectionError:
            pass
        self._stopped = True
        for job in list(self._jobs.values()):
            if not job.status.done():
                job.status.set_exception(self.failure(f"stopped during `{job.command}`"))

    @property
    def alive(self) -> bool:
        return not self._stopped

    @property
    def console(self) -> str:
        logs = [self.work / "console.log", self.work / "qemu.log"]
        return "".join(log.read_text(errors="replace") for log in logs if log.exists())

    def failure(self, what: str) -> LabError:
        return LabError(f"guest {self.spec} {what}\nIts console:\n{self.console[-4000:]}")

    def start(self, command: str) -> Job:
        name = str(next(self._numbers))
        job = self._jobs[name] = Job(self, command, self.shared / ".jobs" / name)
        job.script.write_text(f"echo $$ >$0.pid\n{command}\n")
        if not self.alive:
            raise self.failure(f"stopped before `{command}`")
        self._control.sendall(f"{name}\n".encode())
        return job

    def run(self, command: str, check: bool = True,
            timeout: float = TIMEOUT) -> subprocess.CompletedProcess[str]:
        result = self.start(command).wait(timeout)
        if check and result.returncode != 0:
            raise self.failure(f"gave status {result.returncode} for `{command}`:\n"
                               f"{result.stdout[-2000:]}{result.stderr[-2000:]}")
        return result

    def wait_for_port(self, port: int, server: Job) -> None:
        result = self.run(f"until cat /proc/net/tcp* | grep -q ':{port:04X} 0*:0000 0A'; do "
                          f"kill -0 {server.pid} || exit; sleep 0.05; done", check=False)
        if result.returncode != 0:
            raise self.failure(f"could not run `{server.command}`: {server.wait().stderr}")

    def start_agent(self, options: str = "") -> Job:
        earlier, self.agent = self.agent, self.start(
            f"exec {AGENT} --listen tcp://:{AGENT_PORT} --key-file {KEY_FILE} {options}")
        self.wait_for_port(AGENT_PORT, self.agent)
        if earlier and earlier.status.done():
            earlier.wait()  # or its crash would go unseen
        return self.agent

    def stop_agent(self, signal: str = "TERM") -> None:
        if self.agent:
            self.agent.signal(signal)
            self.agent.wait()
            self.agent = None

    def copy_in(self, files: dict[str, Path]) -> None:
        """Copies files from here to the given absolute paths in the guest."""
        with tempfile.TemporaryDirectory(dir=self.shared) as staging:
            commands = ['set -e; put() { mkdir -p "${2%/*}/"; rm -f "$2"; cp "$1" "$2"; }']
            for index, (name, path) in enumerate(files.items()):
                shutil.copy(path, Path(staging, str(index)))
                commands.append(shlex.join(["put", f"/shared/{Path(staging).name}/{index}", name]))
            self.run("\n".join(commands))

    def close(self) -> None:
        self.qemu.terminate()
        self.qemu.wait()
        self._control.close()
        shutil.rmtree(self.work, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
