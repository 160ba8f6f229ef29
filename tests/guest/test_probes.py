"""Probes by name, and the kernel's share of a stack."""

import json
import re

import pytest

from harness import full, on
from stack_oracle import names, tool

PING = ("/usr/bin/ping", "-6", "-c", "1", "::1")


def trace(guest, tracewire, *arguments):
    output = tracewire("trace", *guest.target, "--format", "jsonl", *arguments).stdout
    return [json.loads(line) for line in output.split("\n") if line.startswith('{"type":"event"')]


@on("qemu-x86_64", "qemu-arm64", "qemu-s390x", full("qemu-riscv64"))
def test_inet_pton_under_ping(guest, tracewire):
    def stacks(term):
        return trace(guest, tracewire, "--call-graph", "dwarf",
                     "-e", f"uprobe:libc:inet_pton{term}", "--", *PING)

    cut, whole = stacks("/max-stack=3/"), stacks("")
    assert cut and len(cut) == len(whole)
    for short, long in zip(cut, whole):
        assert (len(short["stack"]), short["stack_end"]) == (3, "max-stack")
        assert names(short)[0] == "inet_pton" and names(short) == names(long)[:3]
        assert long["stack_end"] == "complete"


@on("qemu-arm")
def test_thumb_is_refused_and_arm_is_probed(guest, tracewire):
    before = guest.state()
    refusal = tracewire("trace", *guest.target, "-e", "uprobe:libc:inet_pton", "--", *PING,
                        status=1)
    assert "Thumb" in refusal.stderr and guest.state() == before

    program = guest.build("hard_stacks.c", "-marm", name="arm_mode", strip=True)
    [event] = trace(guest, tracewire, "--sysroot", guest.sysroot, "-g",
                    "-e", f"uprobe:{program}:repeat", "--", program, "recursion")
    assert names(event)[:3] == ["repeat", "run_case", "main"] and event["stack_end"] == "complete"


def test_stripped_program_is_probed_through_its_debug_file(guest, tracewire):
    program = guest.build("hard_stacks.c", "-DPROBED", "-no-pie", name="probed", strip=True)
    event = ("-e", f"uprobe:{program}:run_case name=+0(%di):string",
             "-e", f"uretprobe:{program}:cpu_milliseconds")

    refusal = tracewire("trace", *guest.target, *event, "--", program, status=1)
    assert "--debug-dir" in refusal.stderr
    events = trace(guest, tracewire, "--sysroot", guest.sysroot, *event, "--", program, "vdso")
    assert events[0]["fields"]["name"] == "vdso" and len(events) >= 3


def test_cxx_names(guest, tracewire):
    program = guest.build("shapes.cc", compiler="g++")
    several = tracewire("trace", *guest.target, "-e", f'uprobe:{program}:"shapes::draw"',
                        "--", program, status=1).stderr
    assert "shapes::draw(int)" in several and "shapes::draw(char const*)" in several

    events = trace(guest, tracewire, "-g", "-e", f'uprobe:{program}:"shapes::draw(int)"',
                   "--", program)
    assert names(events[0])[:3] == ["shapes::draw(int)", "shapes::draw(char const*)", "main"]


def test_libc_is_the_one_that_the_command_loads(guest, tracewire):
    program = guest.build("hard_stacks.c", name="dynamic_musl", musl=True)
    events = trace(guest, tracewire, "-e", "uprobe:libc:qsort/max-stack=2/", "--", program,
                   "callback")
    assert "musl" in events[0]["stack"][0]["module"] and names(events[0]) == ["qsort", "callback"]


@on(full("qemu-x86_64"), "qemu-s390x", full("qemu-arm64"), full("qemu-arm"))
def test_kprobe_in_a_module_joins_both_stacks(guest, tracewire):
    program = guest.build("hard_stacks.c")
    plugin = guest.build("plugin.c", "-shared", "-fPIC", name="first.so")
    guest.run(f"cp {plugin} /shared/first.so")
    events = trace(guest, tracewire, "--sysroot", guest.sysroot, "-g",
                   "-e", "kprobe:v9fs_file_open", "--", program, "/shared/first.so")

    stack = events[0]["stack"]
    assert (stack[0]["function"], stack[0]["module"]) == ("v9fs_file_open", "[9p]")
    assert "do_sys_openat2" in [frame.get("function") for frame in stack]
    assert "plugin" in names(events[0]) and events[0]["stack_end"] == "complete"


@pytest.mark.full
@on("qemu-s390x")
def test_kernel_and_module_lines(guest, tracewire):
    root = guest.kernel.debug_root()
    guest.run("touch /shared/file")
    tracewire("record", *guest.target, "--call-graph", "kernel", "-e", "kprobe:p9_client_rpc",
              "--", "cat", "/shared/file")
    events = tracewire.jsonl("report", "--sysroot", root)
    symbols = {name: int(address, 16) for address, name in
               re.findall(r"^(\w+) [tT] (\S+)", guest.run("cat /proc/kallsyms").stdout, re.M)}
    files = {"[kernel]": guest.kernel.vmlinux(), "[9p]": next(root.rglob("9p.ko")),
             "[9pnet]": next(root.rglob("9pnet.ko"))}

    chains, chain = {}, []
    for frame in (frame for event in events for frame in event.get("stack", [])[1:]):
        chain.append(frame)
        if not frame.get("inlined"):
            chains[frame["address"]], chain = chain, []
    assert {chain[0]["module"] for chain in chains.values()} == set(files)
    for address, chain in chains.items():
        function = chain[-1]["function"]
        place = f"{function}+{int(address, 16) - 1 - symbols[function]:#x}"
        lines = tool("eu-addr2line", "-i", "-e", files[chain[0]["module"]], place)
        assert [frame["line"] for frame in chain] == [
            int(line.split(":")[1]) for line in lines.splitlines()], place
