"""What gdb makes of a core dump."""

import json
import subprocess

SCRIPT = """
import json
frames, frame = [], gdb.newest_frame()
while frame and len(frames) < {limit}:
    if frame.type() != gdb.TAILCALL_FRAME:
        frames.append(dict(address=frame.pc(), function=frame.name(), line=frame.find_sal().line))
    frame = frame.older()
info = gdb.parse_and_eval("$_siginfo")
print(json.dumps(dict(stack=frames, signal=int(info["si_signo"]),
                      address=int(info["_sifields"]["_sigfault"]["si_addr"]))))
"""


def read_core(core, program, sysroot, limit=500):
    """The signal, fault address and innermost frames, less the tail calls that gdb infers."""
    script = core.with_suffix(".py")
    script.write_text(SCRIPT.format(limit=limit))
    settings = [f"set sysroot {sysroot}", f"set debug-file-directory {sysroot}/usr/lib/debug",
                "set backtrace past-main on", "set backtrace past-entry on",
                "set debuginfod enabled off", "set auto-load off", "set osabi GNU/Linux"]
    done = subprocess.run(["gdb-multiarch", "-batch", "-nx",
                           *(word for setting in settings for word in ("-iex", setting)),
                           "-x", script, sysroot / program.lstrip("/"), core],
                          capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.endswith("}\n"), done.stderr
    return json.loads(done.stdout.splitlines()[-1])
