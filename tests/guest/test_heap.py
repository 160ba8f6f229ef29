"""`record --heap` against real kernels and C libraries, with the preloaded library and probes."""

import pytest

from harness import BOARDS, FULL_SMALL_BOARDS, Spec, full, on
from heaps import LEAKS, by_function, functions, leaks_of, sites

EVERY_BOARD = on(*BOARDS, full("qemu-riscv64"), full(Spec("qemu-arm64", agent="qemu-arm")),
                 full(Spec(kernel="5.10")), full(Spec("qemu-arm64", kernel="6.12-16k")),
                 full(Spec("qemu-arm64", cpus=1)), *FULL_SMALL_BOARDS)


def record(guest, tracewire, *arguments):
    return tracewire("record", *guest.target, "--heap", "--strict", *arguments)


def heap(guest, tracewire, *options):
    return tracewire.jsonl("heap", "--strict", "--sysroot", guest.sysroot, *options)


@EVERY_BOARD
@pytest.mark.parametrize("musl", [False, True], ids=["glibc", "musl"])
def test_planted_leaks_are_found_exactly(guest, tracewire, musl):
    program = guest.build("holders.c", musl=musl)
    record(guest, tracewire, "--", program, *LEAKS)
    rows = heap(guest, tracewire)
    assert by_function(rows) == leaks_of(*LEAKS)
    for site in sites(rows):
        assert {"main", "hand_over", "leak_in_handler"} & set(functions(site))
        # A handler's own stack does not hold its callers, and the sysroot's musl has no tables.
        if not musl and "leak_in_handler" not in functions(site):
            assert site["stack_end"] == "complete", functions(site)
    small = next(site for site in sites(rows) if site["count"] == 50)
    assert functions(small)[:3] == ["leak_small", "requests", "main"]
