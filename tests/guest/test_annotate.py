"""`annotate` on default recordings of every board. objdump and `profile` judge it."""

import subprocess

from harness import BOARDS, FULL_SMALL_BOARDS, Spec, full, on
from listings import addresses, check_against_objdump, check_against_profile, listings, objdump


@on(*BOARDS, full("qemu-riscv64"), *FULL_SMALL_BOARDS, full(Spec(cpus=1)))
def test_instructions_are_objdumps_and_samples_are_the_profiles(guest, tracewire):
    program, images = guest.build("shares.c", strip=True), ["--sysroot", guest.sysroot]
    tracewire("record", *guest.target, *images, "--", program, 5)
    found = listings(tracewire.jsonl("annotate", "*", *images))
    own = [listing for listing in found if listing["module"] == program]
    assert {"main", "sixty", "thirty"} <= {listing["function"] for listing in own}
    check_against_objdump(own, guest.board.toolchain, guest.sysroot / program.lstrip("/"))
    assert not [row for listing in own for row in listing["instruction"]
                if row["samples"] and row["text"].startswith(".")]
    check_against_profile(tracewire, ["sixty", "burn", "main"], *images)

    [sixty] = (listing for listing in own if listing["function"] == "sixty")
    hottest = max((line for line in sixty["line"] if "caller" in line),
                  key=lambda line: line["samples"])
    assert hottest["function"] == "burn"
    assert "step" in hottest["source"] or "sink" in hottest["source"]
    assert sixty["line"][hottest["caller"]]["source"] == "\tburn(&balance, 6);"


def symbol_of(toolchain, file, name):
    """Its section, and its range there."""
    table = subprocess.check_output([f"{toolchain}-objdump", "-t", file], text=True)
    words = next(line.split() for line in table.splitlines() if line.endswith(f" {name}"))
    return words[-3], int(words[0], 16), int(words[0], 16) + int(words[-2], 16)


@on(full("qemu-x86_64"), full("qemu-s390x"), full("qemu-arm"), full("qemu-arm64"))
def test_the_kernel_and_a_module(guest, tracewire):
    root, toolchain = guest.kernel.debug_root(), guest.board.toolchain
    tracewire("record", *guest.target, "--", "dd", "if=/dev/zero", "of=/shared/zeros", "bs=64",
              "count=3000")
    bare = tracewire("annotate", "vfs_write")
    assert "has no instructions: give the kernel with --vmlinux" in bare.stderr
    check_against_profile(tracewire, ["vfs_write"])

    images = ["--vmlinux", guest.kernel.vmlinux(), "--debug-dir", root]
    for function, file in (("vfs_write", guest.kernel.vmlinux()),
                           ("p9_client_rpc", next(root.rglob("9pnet.ko")))):
        [listing] = listings(tracewire.jsonl("annotate", function, *images))
        section, start, end = symbol_of(toolchain, file, function)
        theirs = objdump(toolchain, file, "-j", section, f"--start-address={start}",
                         f"--stop-address={end}")
        moved = addresses(listing)[0] - start
        assert [address - moved for address in addresses(listing)] == list(theirs)
        assert any("caller" in line for line in listing["line"])
        called = {row.get("symbol") for row in listing["instruction"] if row["total"]}
        assert called - {None}
        assert function == "vfs_write" or "p9_client_prepare_req" in {
            row.get("symbol") for row in listing["instruction"]}
    check_against_profile(tracewire, ["vfs_write", "p9_client_rpc"], *images)
