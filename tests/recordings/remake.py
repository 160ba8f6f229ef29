"""Records the files in this folder again, in guests. `make recordings` calls this.

Beside NAME.twr, NAME.kernel.txt.gz is what the kernel itself printed for the same buffer.
"""

import argparse
import gzip
import re
import shutil
import tempfile
from pathlib import Path

import wire
from graph_guests import steady
from harness import BUILD, ROOT, Spec, Tracewire, make
from lab.workbench import Workbench

FOLDER = Path(__file__).parent
EVENTS = "sched,irq,signal,task,workqueue,timer:timer_*,kmem:kmalloc,sock,net,marker"
LOAD = "ls -l /etc; ping -c 1 127.0.0.1; sleep 9 & kill $!; echo hello > trace_marker"
CLEAR = "echo > trace"
ON, OFF = "echo 1 > tracing_on", "echo 0 > tracing_on"


class Recorder:
    """Makes one board's recordings."""

    def __init__(self, guest, folder):
        self.guest = guest
        self.arch = guest.board.name.removeprefix("qemu-")
        self.tracewire = Tracewire(BUILD / "host/tracewire", folder)
        self.file = folder / "trace.twr"

    def record(self, *options, status=0):
        # The file holds the command line, which must name no path of this machine.
        self.tracewire("record", "-t", f"{self.arch}={self.guest.url}", "--reconnect", "600",
                       *options, env={"TRACEWIRE_KEY": self.guest.key}, timeout=600,
                       status=status)

    def record_beside_the_kernel(self, name, options, *steps, show="trace"):
        """Reading pages empties `trace`, so the agent is stopped during the steps."""
        agent = self.guest.agent.pid
        script = "\n".join(["cd ${TRACEWIRE_MARKER%/*}", f"kill -STOP {agent}", *steps, OFF,
                            f"cat {show} > /tmp/kernel.txt", "mv /tmp/kernel.txt /shared/",
                            f"kill -CONT {agent}"])
        self.record(*options, "--", "sh", "-c", script)
        text = (self.guest.shared / "kernel.txt").read_bytes()
        (FOLDER / f"{self.arch}-{name}.kernel.txt.gz").write_bytes(gzip.compress(text, mtime=0))
        return text.decode()

    def keep(self, name, kernel_text=""):
        shown = kernel_text + self.tracewire("report").stdout
        path = FOLDER / f"{self.arch}-{name}.twr"
        path.write_bytes(with_fewer_symbols(self.file, set(re.findall(r"[\w.$]+", shown))))
        print(f"{path.name}: {path.stat().st_size} bytes", flush=True)

    def events(self):
        self.keep("events", self.record_beside_the_kernel(
            "events", ["-a", "--buffer-size", "4M", "-e", EVENTS],
            "echo 0 > options/hash-ptr", f"({LOAD}) > /dev/null"))

    def graph(self):
        self.keep("graph", self.record_beside_the_kernel(
            "graph", ["--graph", "vfs_read", "--call-sites", "none", "-e", "marker"],
            OFF, CLEAR, "echo 1 > options/funcgraph-abstime", "echo 1 > options/funcgraph-proc",
            ON, "/bin/head /proc/version /proc/uptime /proc/stat /proc/self/stat > /dev/null"))

    def lost(self):
        """Both CPUs overflow their buffers, and the kernel's statistics say by how much."""
        flood = "taskset {} sh -c 'for n in $(seq 900); do echo marker $n; done > trace_marker'"
        self.record_beside_the_kernel(
            "lost", ["-a", "--buffer-size", "16K", "-e", "sched_switch,marker"],
            flood.format(1), flood.format(2), "sleep 0.1", show="per_cpu/cpu[01]/stats")
        self.keep("lost")

    def gaps(self):
        """Pauses too long for an event's header need records that extend the time."""
        self.keep("gaps", self.record_beside_the_kernel(
            "gaps", ["-e", "marker"],
            "for pause in 0 0.2 1 5; do sleep $pause; echo after $pause > trace_marker; done"))

    def probe(self):
        self.record("--call-graph", "kernel", "-e", "kprobe:do_sys_openat2 who=$comm", "--",
                    "cat", "/proc/uptime")
        self.keep("probe")

    def stacks(self):
        """The program is kept too, as a sysroot. Its C library is not ours to keep."""
        program = self.guest.build("pipeline.c", f"-ffile-prefix-map={ROOT}=.",
                                   "-Wl,-z,max-page-size=4096")
        self.record("-e", "cpu-clock", "-F", "499", "--call-graph", "dwarf,1024", "--", program, 8)
        self.keep("stacks")
        kept = FOLDER / f"{self.arch}-sysroot{program}"
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(f"{self.guest.sysroot}{program}", kept)

    def syscalls(self):
        self.record("--syscalls", "--", self.guest.build("calls.c", "-static"), status=7)
        self.keep("syscalls")

    def group(self):
        self.record("-e", "{cpu-clock,page-faults,context-switches}:S", "-F", "499", "--",
                    self.guest.build("pipeline.c"), 8)
        self.keep("group")


def with_fewer_symbols(path, wanted):
    """The recording with only these kernel symbols, and without BTF, which are nearly all of it."""
    kinds = wire.schema().KernelFile
    kept, symbols = [wire.FILE_HEADER], b""
    for kind, _, metadata, stored in wire.frames(path):
        large = [(body.kind, data) for name, body, data in metadata
                 if name == "kernel_file" and body.kind in (kinds.KALLSYMS, kinds.BTF)]
        assert len(large) in (0, len(metadata))
        symbols += b"".join(data for file, data in large if file == kinds.KALLSYMS)
        if not large and kind != wire.INDEX:
            kept.append(stored)
    lines = sorted(symbols.decode().splitlines(keepends=True), key=lambda line: line.split()[0])
    places = [line.split()[0] for line in lines]
    chosen = {line.split()[0] for line in lines
              if line.split()[2] in wanted | {"_text", "_stext", "_etext"}}
    # A symbol ends where the next one starts.
    chosen |= {after for place, after in zip(places, places[1:]) if place in chosen}
    if chosen:
        data = "".join(line for line in symbols.decode().splitlines(keepends=True)
                       if line.split()[0] in chosen)
        kept.append(wire.frame(data.encode(), wire.METADATA, kernel_file={"kind": kinds.KALLSYMS}))
    return b"".join(kept)


GUESTS = {
    Spec("qemu-s390x"): ("events", "lost", "gaps", "probe", "stacks", "group", "syscalls"),
    Spec("qemu-arm"): ("events", "stacks", "group"),
    Spec("qemu-arm64"): ("stacks",),
    Spec("qemu-x86_64"): ("events", "stacks"),
    steady("qemu-s390x"): ("graph",),
    steady("qemu-arm"): ("graph",),
    steady("qemu-x86_64"): ("graph",),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="*", help="only recordings whose names contain one of these")
    words = parser.parse_args().name or [""]
    make()
    for spec, kinds in GUESTS.items():
        chosen = [kind for kind in kinds if any(word in f"{spec.board}-{kind}" for word in words)]
        if chosen:
            with Workbench(spec) as guest, tempfile.TemporaryDirectory() as folder:
                recorder = Recorder(guest, Path(folder))
                for kind in chosen:
                    getattr(recorder, kind)()


if __name__ == "__main__":
    main()
