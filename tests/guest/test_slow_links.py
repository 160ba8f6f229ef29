"""A slow link is sent only what the recording needs, at a rate that it carries."""

import re

import pytest

from harness import full, on
from proxy import Proxy
from recording import losses

RATE = 20_000


def kernel_names(tracewire, *options):
    return [([frame.get("function") for frame in record.get("stack", []) if frame.get("kernel")],
             record.get("text")) for record in tracewire.jsonl("report", *options)]


@on("qemu-arm", full("qemu-s390x"), full("qemu-x86_64"), full("qemu-arm64"))
def test_a_few_of_the_kernel_s_symbols_name_all_that_the_whole_list_does(guest, tracewire):
    """The shared folder's file system is in modules."""
    with Proxy(guest.ports[4823], rate=RATE) as link:
        result = tracewire("record", "-t", link.url, "--key-file", guest.key_file, "--sysroot",
                           guest.sysroot, "-g", "-e", "cpu-clock", "-e", "sched_switch", "-e",
                           "hrtimer_start/call-graph=no/", "--", "sh", "-c",
                           "for n in 1 2 3; do echo $n >/shared/slow; done; rm /shared/slow")
    assert re.search(r"the link carries \d+ kB/s, so sampling at \d\d? Hz", result.stderr)
    assert len(link.carried) < 400_000

    guest.run("cat /proc/kallsyms >/shared/kallsyms")
    names = kernel_names(tracewire)
    assert names == kernel_names(tracewire, "--kallsyms", guest.shared / "kallsyms")
    assert any("p9_client_rpc" in stack for stack, _ in names)


@pytest.mark.full
@on("qemu-arm64")
def test_the_defaults_fit_the_link(guest, tracewire):
    program = guest.build("pipeline.c")
    busy = [guest.start(f"exec {program} 100000") for _ in range(2)]
    with Proxy(guest.ports[4823], rate=RATE) as link:
        result = tracewire("record", "-t", link.url, "--key-file", guest.key_file, "--sysroot",
                           guest.sysroot, "--backlog", "256K", "--strict", "-d", 20)
    for job in busy:
        job.signal()
        job.wait()
    records = tracewire.jsonl("report", "--sysroot", guest.sysroot)
    assert "too slow for scheduler events" in result.stderr
    assert len(records) > 500 and not losses(records)
    assert len(link.carried) < 25 * RATE
