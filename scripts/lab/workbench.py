"""A guest with what tests and benchmarks put in it: programs, the analyser and an ssh server."""

import functools
import os
import re
import shutil
from pathlib import Path

from .base import BUILD, ROOT, cached, digest, run
from .board import Board
from .guest import Guest
from .sysroot import musl_sysroot

PROGRAMS = ROOT / "tests/programs"
# Everything that a tracer could leave changed, apart from the contents of buffers.
STATE_COMMAND = """
grep -q ' /sys/kernel/tracing ' /proc/mounts || mount -t tracefs tracefs /sys/kernel/tracing
cd /sys/kernel/tracing
ls instances
grep -s '' tracing_on current_tracer trace_clock trace_options set_event set_event_pid \\
    buffer_percent tracing_cpumask tracing_thresh max_graph_depth \\
    set_ftrace_filter set_ftrace_notrace set_ftrace_pid set_graph_function set_graph_notrace \\
    saved_cmdlines_size dynamic_events kprobe_events uprobe_events
# The kernel allocates this buffer when it is first used, and cannot undo that, so do it now.
sed -n 's/.*expanded: \\(.*\\))/\\1/p' buffer_size_kb | while read -r size; do
    echo $size >buffer_size_kb
done
grep -H '' buffer_size_kb
cd /proc/sys/kernel
grep -s '' kptr_restrict perf_event_paranoid perf_event_max_stack perf_event_mlock_kb \\
    ftrace_enabled sched_schedstats
true
"""


def compile_program(board: Board, source: str | Path, *flags: str, name: str = "",
                    compiler: str = "gcc", musl: bool = False) -> Path:
    """Builds a file of tests/programs/ for a board, with -O2 -g before `flags`."""
    path = PROGRAMS / source
    output = BUILD / board.name / "programs" / digest(path, flags, compiler, musl)
    output.mkdir(parents=True, exist_ok=True)
    output /= name or path.stem
    inputs = [path, *PROGRAMS.glob("*.h"), *(Path(flag) for flag in flags if os.path.isfile(flag))]
    if output.exists() and output.stat().st_mtime > max(each.stat().st_mtime for each in inputs):
        return output

    command = ([compiler, f"--target={board.toolchain}"] if compiler.startswith("clang")
               else [f"{board.toolchain}-{compiler}"])
    if musl:
        sysroot = musl_sysroot(board)
        command += [f"-specs={sysroot}/musl.specs", f"-isystem{sysroot}/include"]
    partial = f"{output}.{os.getpid()}"
    run([*command, "-O2", "-g", "-D_GNU_SOURCE", f"-I{ROOT}", "-pthread", "-Wl,--build-id", path,
         *flags, "-o", partial])
    os.replace(partial, output)
    return output


def debug_root(board: Board, package_root: Path) -> Path:
    """The guest's packages together with libc's debug files, if Debian has those."""
    def fill(folder: Path) -> None:
        run(["cp", "-al", f"{package_root}/.", folder])
        board.archive.unpack(["libc6-dbg"], folder)

    return package_root if board.from_source else cached(f"trees/{package_root.name}-debug", fill)


class Workbench(Guest):
    @property
    def target(self) -> list[str]:
        """The options that make `tracewire` talk to this guest's agent."""
        return ["-t", self.url, "--key-file", str(self.key_file)]

    @functools.cached_property
    def sysroot(self) -> Path:
        """For --sysroot: the guest's files, libc's debug files, and what `install` added."""
        run(["cp", "-al", debug_root(self.board, self.root), self.work / "sysroot"])
        return self.work / "sysroot"

    def keep_sysroot(self, folder: Path) -> None:
        """Copies the sysroot to where it outlasts the guest."""
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.sysroot, folder, symlinks=True)

    def install(self, file: Path, path: str = "", strip: bool = False) -> str:
        """Puts a file in the guest, by default in /tmp, and unstripped in the sysroot."""
        path = path or f"/tmp/{file.name}"
        in_sysroot = self.sysroot / path.lstrip("/")
        in_sysroot.parent.mkdir(parents=True, exist_ok=True)
        in_sysroot.unlink(missing_ok=True)
        shutil.copy(file, in_sysroot)
        if strip:
            file = self.work / "stripped"
            run([f"{self.board.toolchain}-strip", "-o", file, in_sysroot])
        self.copy_in({path: file})
        return path

    def build(self, source: str | Path, *flags: str, name: str = "", compiler: str = "gcc",
              musl: bool = False, strip: bool = False) -> str:
        """Compiles and installs a program, and returns its path in the guest."""
        program = compile_program(self.board, source, *flags, name=name, compiler=compiler,
                                  musl=musl)
        return self.install(program, strip=strip)

    def install_native(self, program: Path) -> None:
        """Puts one of this machine's programs, with its libraries, in an x86_64 guest's PATH."""
        libraries = re.findall(r"=> (/\S+)", run(["ldd", program]))
        files = {name: Path(name) for name in libraries
                 if not (self.root / name.lstrip("/")).exists()}
        self.copy_in({**files, f"/usr/bin/{program.name}": program})

    def state(self) -> str:
        return self.run(STATE_COMMAND).stdout

    @functools.cached_property
    def ssh_config(self) -> Path:
        """Starts Dropbear. With this OpenSSH configuration, the host name `board` reaches it."""
        key = self.work / "ssh-key"
        run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
        self.copy_in({"/root/.ssh/authorized_keys": key.with_suffix(".pub")})
        self.run("dropbearkey -t ed25519 -f /etc/dropbear/dropbear_ed25519_host_key")
        no_passwords = "" if self.board.from_source else "-s"  # that build has none anyway
        self.wait_for_port(22, self.start(f"exec dropbear -F -E {no_passwords}"))
        config = self.work / "ssh-config"
        config.write_text(f"Host board\nHostName 127.0.0.1\nPort {self.ports[22]}\nUser root\n"
                          f'IdentityFile "{key}"\nIdentitiesOnly yes\nBatchMode yes\n'
                          "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
                          "LogLevel ERROR\n")
        return config
