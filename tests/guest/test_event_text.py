"""A recording's text against the kernel's own `trace` file for the same events."""

import re
from collections import Counter, defaultdict

import pytest

from harness import SMALL_GUESTS, Spec, full, on
from real_recordings import rows_of

LOAD = """
    ls -lR /etc /proc/self/ > /tmp/listing; cp /tmp/listing /tmp/copy; rm /tmp/listing /tmp/copy
    ping -c 1 127.0.0.1; ping -6 -c 1 ::1; nc 127.0.0.1 9; nc ::1 9
    sleep 9 & kill $!; echo hello > $instance/trace_marker
    dd if=/dev/zero of=/tmp/disk/file count=40; sync; rm /tmp/disk/file
"""
MAKE_DISK = """modprobe loop; modprobe ext4; modprobe crc32c_generic; mkdir /tmp/disk; cd /tmp
    dd if=/dev/zero of=image bs=1M count=2 && mke2fs -F image && mount -t ext4 -o loop image disk"""
# docs/event-text.md gives the cause of each.
NEEDS_THE_RUNNING_KERNEL = re.compile(
    r"kmem:mm_page_|filemap:mm_filemap_|writeback:")
NEEDS_BTF = {"timer:hrtimer_": r"(?<= )mode=\S+", "block:block_": r"(?<= )\w+(?=,\d+,\d+ \[)"}
DECODED_BY_HAND = re.compile(r"syscalls:sys_enter_(openat|write)")


def record_beside_the_kernel(guest, tracewire, *options):
    """Reading pages empties `trace`, so the agent is stopped while the load runs."""
    script = f"""instance=${{TRACEWIRE_MARKER%/*}}; kill -STOP {guest.agent.pid}
        echo 0 > $instance/tracing_on; echo > $instance/trace
        echo 0 > $instance/options/hash-ptr; echo 1 > $instance/tracing_on
        ({LOAD}) > /dev/null 2>&1
        echo 0 > $instance/tracing_on; cat $instance/trace > /tmp/kernel.txt
        mv /tmp/kernel.txt /shared/; kill -CONT {guest.agent.pid}"""
    tracewire("record", *guest.target, "-a", "--buffer-size", "16M", "--reconnect", "600", *options,
              "-e", "marker", "--", "sh", "-c", script, timeout=900)
    return rows_of((guest.shared / "kernel.txt").read_text(errors="replace"))


def differences(guest, tracewire, kernel):
    has_btf = guest.run("test -e /sys/kernel/btf/vmlinux", check=False).returncode == 0
    ours, wrong = rows_of(tracewire("report").stdout), {}
    names = defaultdict(list)
    for record in tracewire.jsonl("report"):
        if record["type"] == "event":
            names[record["cpu"]].append(record["event"])
    seen = Counter()
    for cpu, rows in kernel.items():
        assert len(ours[cpu]) == len(names[cpu]) >= len(rows)
        for want, found, name in zip(rows, ours[cpu][-len(rows):], names[cpu][-len(rows):]):
            seen[name] += 1
            for events, enum in NEEDS_BTF.items():
                if name.startswith(events) and not has_btf:
                    want, found = ((*row[:3], re.sub(enum, "", row[3])) for row in (want, found))
            if want == found or (guest.spec.kernel == "7.3" and DECODED_BY_HAND.fullmatch(name)):
                continue
            known_parts = ".*".join(map(re.escape, found[3].split("?")))
            if not (NEEDS_THE_RUNNING_KERNEL.match(name) and want[:3] == found[:3]
                    and re.fullmatch(known_parts, want[3])):
                wrong.setdefault(name, (want, found))
    return seen, "".join(f"\nkernel: {want}\n  ours: {found}" for want, found in wrong.values())


# Turning on each event stops all CPUs on some boards, which takes an emulator long with several.
@pytest.mark.parametrize("spec", [
    Spec("qemu-s390x", cpus=1), Spec("qemu-arm", cpus=1), full(Spec("qemu-arm64", cpus=1)),
    *(full(Spec(cpus=1, kernel=kernel)) for kernel in ("5.10", "6.12", "7.3")),
    *(full(Spec(board, cpus=1)) for board in SMALL_GUESTS)], ids=str)
def test_every_event_of_the_kernel(boot, spec, tracewire):
    guest = boot(spec)
    guest.run("mkdir /tmp/disk" if guest.board.kernel_config else MAKE_DISK)
    kernel = record_beside_the_kernel(guest, tracewire, "-e", "*:*")
    seen, wrong = differences(guest, tracewire, kernel)
    print(f"{sum(seen.values())} events of {len(seen)} kinds")
    assert not wrong, wrong
    assert len(seen) > 100 and seen["ftrace:print"] == 1


@on("qemu-s390x", full("qemu-arm"), full("qemu-i386"), full("qemu-mips"))
def test_probes_and_functions(guest, tracewire):
    kernel = record_beside_the_kernel(
        guest, tracewire, "--function", "vfs_*", "-e", "kretprobe:ksys_read $retval:s32",
        "-e", "kprobe:do_sys_openat2 who=$comm fault=@0:string low=$stack0:x8")
    seen, wrong = differences(guest, tracewire, kernel)
    assert not wrong, wrong
    assert len(seen) >= 4 and seen["ftrace:function"] > 10


@on(full("qemu-x86_64-retaddr"))
def test_enum_names_come_from_a_vmlinux_without_btf(guest, tracewire):
    tracewire("record", *guest.target, "-e", "hrtimer_start", "--", "sleep", "0.01")
    assert " mode=0x" in tracewire("report").stdout
    assert " mode=REL" in tracewire("report", "--vmlinux", guest.kernel.vmlinux()).stdout
