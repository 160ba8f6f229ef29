"""`record --heap` against real kernels and C libraries, with the preloaded library and probes."""

import contextlib

import pytest

from harness import BOARDS, FULL_SMALL_BOARDS, Spec, full, on, wait_until
from heaps import LEAKS, by_function, functions, leaks_of, sites
from recording import ended, recording

EVERY_BOARD = on(*BOARDS, full("qemu-riscv64"), full(Spec("qemu-arm64", agent="qemu-arm")),
                 full(Spec(kernel="5.10")), full(Spec("qemu-arm64", kernel="6.12-16k")),
                 full(Spec("qemu-arm64", cpus=1)), *FULL_SMALL_BOARDS, full("qemu-armel-v5"))
MORE_PROBED_BOARDS = (full("qemu-arm64"), full("qemu-i386"), full(Spec(kernel="5.10")),
                      full(Spec("qemu-arm64", cpus=1)))
PROBED_CASES = "requests", "family", "children"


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
    expected, roots = leaks_of(*LEAKS), {"main", "hand_over", "leak_in_handler"}
    if musl and guest.board.name == "qemu-i386":  # where no stack goes on through musl's code
        expected["['strdup']"] = expected.pop("leak_string")
        roots.add("strdup")
    assert by_function(rows) == expected
    for site in sites(rows):
        assert roots & set(functions(site))
        # A handler's own stack does not hold its callers, and the sysroot's musl has no tables.
        if not musl and "leak_in_handler" not in functions(site):
            assert site["stack_end"] == "complete", functions(site)
    small = next(site for site in sites(rows) if site["count"] == 50)
    assert functions(small)[:3] == ["leak_small", "requests", "main"]


@on("qemu-arm", "qemu-s390x", full("qemu-riscv64"))
def test_sampling_estimates_a_leak(guest, tracewire):
    tracewire("record", *guest.target, "--heap=64K", "--", guest.build("holders.c"), "rhythm")
    # Six standard deviations.
    assert by_function(heap(guest, tracewire)) == {
        "leak_medium": pytest.approx((20000 * 3072, 20000), rel=0.2)}


def test_new_is_charged_to_its_caller(guest, tracewire):
    record(guest, tracewire, "--", guest.build("holders.cc", compiler="g++", name="holders-new"))
    own = [site for site in sites(heap(guest, tracewire)) if "main" in functions(site)]
    assert [(functions(site)[0], site["bytes"]) for site in own] == [
        ("leak_new", size) for size in (300, 256, 20, 4)]


@on("qemu-arm")
def test_a_login_without_root_can_record(guest, tracewire):
    program = guest.build("holders.c")
    record(guest, tracewire, "--", "su", "user", "-c", f"{program} requests")
    assert by_function(heap(guest, tracewire, "--comm", "holders")) == leaks_of("requests")


def probed_leaks(cases, musl):
    """glibc's posix_memalign calls nothing that tells its block."""
    return {name: amount for name, amount in leaks_of(*cases).items()
            if musl or name != "leak_posix"}


@on("qemu-x86_64", "qemu-s390x", *MORE_PROBED_BOARDS)
@pytest.mark.parametrize("musl", [False, True], ids=["glibc", "musl"])
def test_a_static_program_is_probed(guest, tracewire, musl):
    if musl and guest.board.name == "qemu-s390x":
        pytest.skip("musl's malloc is one jump, and QEMU runs on past a single step over that")
    program = guest.build("holders.c", "-static", musl=musl, name="holders-static")
    before = guest.state()
    record(guest, tracewire, "--", program, *PROBED_CASES)
    found = by_function(heap(guest, tracewire))
    at_start_up = {name: found[name] for name in found if "'_dl_" in name}
    expected = probed_leaks(PROBED_CASES, musl)
    if musl and guest.board.name == "qemu-i386":
        expected["['strdup']"] = expected.pop("leak_string")
        expected["['posix_memalign']"] = expected.pop("leak_posix")
    assert found == {**expected, **at_start_up}
    assert bool(at_start_up) != musl
    warnings = tracewire("heap", "--sysroot", guest.sysroot).stderr
    assert ("posix_memalign" in warnings) != musl and "allocations of" not in warnings
    assert guest.state() == before


@contextlib.contextmanager
def attached(guest, tracewire, cases, *options):
    """Records a process that runs these cases once it is traced."""
    guest.run("rm -f /tmp/go; mkfifo /tmp/go")
    job = guest.start(f"exec {guest.build('holders.c')} hold await {' '.join(cases)} <>/tmp/go")
    wait_until(lambda: "waiting" in job.stdout, "the program to start")
    with recording(tracewire, *guest.target, "--heap", "-p", job.pid, *options) as process:
        yield job
        ended(process)


@on("qemu-x86_64", full("qemu-s390x"), *MORE_PROBED_BOARDS)
def test_a_running_process_is_probed(guest, tracewire):
    with attached(guest, tracewire, PROBED_CASES, "--strict"):
        guest.run("echo >/tmp/go")
    assert by_function(heap(guest, tracewire)) == probed_leaks(PROBED_CASES, musl=False)


def test_what_probes_lose_is_no_leak(guest, tracewire):
    with attached(guest, tracewire, ["hold", "trickle"], "--buffer-size", "64K") as job:
        guest.agent.signal("STOP")
        guest.run("echo >/tmp/go")
        job.wait()
        guest.agent.signal("CONT")
    result = tracewire("heap", "--strict", status=3)
    assert "Never freed: 0 bytes" in result.stdout and "may have been freed" in result.stderr


@on("qemu-arm")
def test_thumb_code_is_never_probed(guest, tracewire):
    program = guest.build("holders.c", "-static", name="holders-static")
    assert "Thumb" in record(guest, tracewire, "--", program, "requests").stderr
    assert "the allocations of holders-static are missing" in tracewire("heap").stderr
