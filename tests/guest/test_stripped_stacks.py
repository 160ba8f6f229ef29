"""Stripped code without unwind tables gives the frames that its debug files give."""

from collections import Counter

import pytest

from debug_builds import debug_busybox, debug_musl
from harness import full, on
from lab.sysroot import musl_sysroot
from stack_oracle import (COMMON_CASES, describe, is_true, is_whole, names, own_names,
                          physical_frames, samples_of, user_frames)

SAMPLING = ("-e", "cpu-clock", "-F", "997", "-g")
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
LOADER = "/tmp/ld-musl.so"
SCRIPT = """
b() { $0 "$@"; }
fib() { if [ $1 -lt 2 ]; then r=$((r + $1)); else fib $(($1 - 1)); fib $(($1 - 2)); fi; }
fib 15
b seq 20000 | b awk '{ s[$1 % 97] += $1 * 1.5; printf "%x %s\\n", $1 * 79 % 1009, s[1] }' >/tmp/rows
b sort -n /tmp/rows | b sed 's/\\([0-9]*\\) /\\1, /' | b grep -E '^(1|2)+.*5' | b wc
b gzip </tmp/rows | b gunzip | b bzip2 | b sha256sum
b find /etc | b wc
b ls -R /etc | b wc
"""


def addresses(sample):
    return [address for address, _ in physical_frames(sample)]


def record(guest, tracewire, *command):
    """The user stacks as the target's own files give them."""
    tracewire("record", *guest.target, *SAMPLING, "--", *command)
    samples = [sample for sample in samples_of(tracewire) if user_frames(sample)]
    assert not any("line" in frame for sample in samples for frame in user_frames(sample))
    assert len(samples) > 200
    return samples


def check_complete(samples):
    short = [sample for sample in samples if not is_whole(sample)]
    print(f"{len(samples) - len(short)} of {len(samples)} complete\n{describe(short)}")
    assert len(short) <= 0.05 * len(samples), describe(short)


def is_confirmed(bare, told):
    """Where the tables fail, as they do in some assembly, only their first frame can judge."""
    ours, theirs = addresses(bare), addresses(told)
    if not is_whole(told):
        theirs = theirs[:1] if told["stack_end"] == "bad-unwind-info" else theirs
        return ours[:len(theirs)] == theirs[:len(ours)]
    return ours == (theirs if is_whole(bare) else theirs[:len(ours)])


def check_against_debug_files(guest, tracewire, *command):
    bare = record(guest, tracewire, *command)
    told = [sample for sample in samples_of(tracewire, "--sysroot", guest.sysroot)
            if user_frames(sample)]
    assert len(bare) == len(told)
    assert sum("line" in user_frames(sample)[0] for sample in told) > len(told) / 2
    differing = [each for pair in zip(bare, told) if not is_confirmed(*pair) for each in pair]
    assert not differing, describe(differing)
    check_complete(bare)
    check_complete(told)
    assert all(map(is_true, told)) or "busybox" in command[0], describe(told)


def install_musl(guest):
    """Returns the flag that makes a program use it."""
    guest.install(debug_musl(guest.board) / "libc.so", LOADER, strip=True)
    return f"-Wl,--dynamic-linker={LOADER}"


@on("qemu-arm")
@pytest.mark.parametrize("build", ["gcc -mthumb", *(
    pytest.param(other, marks=pytest.mark.full)
    for other in ("gcc -marm", "gcc -Os", "gcc -O0", "clang -mthumb", "clang -marm"))])
def test_arm_with_glibc(guest, tracewire, build):
    compiler, flag = build.split()
    program = guest.build("hard_stacks.c", flag, *NO_TABLES, compiler=compiler,
                          name=f"bare-{compiler}{flag}", strip=True)
    check_against_debug_files(guest, tracewire, program, *COMMON_CASES)


@pytest.mark.full
@on("qemu-mipsel")
@pytest.mark.parametrize("flag", ["-O2", "-Os", "-O0", "-no-pie"])
def test_mips_with_glibc(guest, tracewire, flag):
    program = guest.build("hard_stacks.c", flag, *NO_TABLES, name=f"bare{flag}", strip=True)
    check_against_debug_files(guest, tracewire, program, *COMMON_CASES)


@pytest.mark.full
@on("qemu-arm", "qemu-arm64", "qemu-x86_64", "qemu-mips")
@pytest.mark.parametrize("linking", ["static", "dynamic"])
def test_musl(guest, tracewire, linking):
    flags = ([install_musl(guest)] if linking == "dynamic"
             else ["-static", "-DSTATIC", f"-L{debug_musl(guest.board)}"])
    program = guest.build("hard_stacks.c", *flags, *NO_TABLES, name=f"bare-{linking}", musl=True,
                          strip=True)
    check_against_debug_files(guest, tracewire, program, *COMMON_CASES)


@pytest.mark.full
@on("qemu-arm", "qemu-mipsel")
@pytest.mark.parametrize("libc", ["glibc", "musl"])
def test_busybox(guest, tracewire, libc):
    flags = []
    if libc == "musl":
        sysroot = musl_sysroot(guest.board)
        flags = ["-marm"] * (guest.board.name == "qemu-arm") + [
            f"-specs={sysroot}/musl.specs", f"-isystem{sysroot}/include", install_musl(guest)]
    program = guest.install(debug_busybox(guest.board, *flags), f"/tmp/busybox-{libc}", strip=True)
    check_against_debug_files(guest, tracewire, program, "sh", "-c", SCRIPT, program)


@pytest.mark.full
@on("qemu-arm", "qemu-armel-v5", "qemu-mipsel", "qemu-mips")
def test_debians_static_busybox(guest, tracewire):
    """It has no debug file at hand, but a main thread has only one root."""
    samples = record(guest, tracewire, "/usr/bin/busybox", "sh", "-c", SCRIPT, "/usr/bin/busybox")
    check_complete(samples)
    assert len({addresses(sample)[-1] for sample in samples
                if is_whole(sample) and len(addresses(sample)) > 1
                and user_frames(sample)[-1].get("module") == "/usr/bin/busybox"}) == 1


@on("qemu-arm", full("qemu-arm64"), full("qemu-x86_64"))
def test_debians_musl(guest, tracewire):
    """The program's own callers are known, and only libc is stripped."""
    program = guest.build("hard_stacks.c", "-g0", name="on-musl", musl=True)
    samples = record(guest, tracewire, program, *COMMON_CASES[1:])
    check_complete(samples)
    wrong = [sample for sample in samples if not is_true(sample)]
    assert not wrong, describe(wrong)
    assert {"compare", "on_inner_signal", "thread_main"} <= {
        name for sample in samples if is_whole(sample) for name in own_names(sample)}


@on("qemu-arm")
def test_code_that_cannot_be_followed_names_its_debug_file(guest, tracewire):
    program = guest.build("hidden_return.c", "-marm", strip=True)
    tracewire("record", *guest.target, *SAMPLING, "--", program)
    stacks = Counter((sample["stack_end"], len(addresses(sample)))
                     for sample in samples_of(tracewire) if user_frames(sample)
                     and user_frames(sample)[0].get("module") == program)

    assert stacks["no-unwind-info", 1] > 0.8 * stacks.total()
    assert f"in {program}; put its debug file (.build-id/" in tracewire("report").stderr


@on("qemu-arm64")
def test_frame_pointers_give_a_leafs_caller(guest, tracewire):
    program = guest.build("hard_stacks.c", "-fno-omit-frame-pointer", name="leaves")
    tracewire("record", *guest.target, "-e", "cpu-clock", "-F", "1999", "--call-graph", "fp", "--",
              program, "recursion", "frames", "stubs", "callback")
    samples = samples_of(tracewire, "--sysroot", guest.sysroot)

    assert {("spin", "busy"), ("spin", "compare"), ("crowded", "frames")} <= {
        tuple(names(sample)[:2]) for sample in samples}
    wrong = [sample for sample in samples if not is_true(sample)]
    assert not wrong, describe(wrong)
