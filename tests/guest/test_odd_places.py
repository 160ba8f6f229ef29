"""Stacks through fibers, archives, moved code and files without sections, with no --sysroot."""

import zipfile

import pytest

from harness import Spec, compile_program, full, on, wait_until
from stack_oracle import describe, names, report, tool, user_frames

SOURCE = "odd_places.c"
SAMPLING = ("-e", "cpu-clock:u", "-F", "499", "-g")
MILLISECONDS, FOREVER = 120, 10**6
PAGE, HEADER_SIZE = 4096, 30
on_each_kind = on("qemu-s390x", "qemu-arm", full("qemu-x86_64"), full("qemu-arm64"),
                  full("qemu-riscv64"), full(Spec("qemu-x86_64", kernel="5.10")))


def record(guest, tracewire, program, case, *arguments):
    tracewire("record", *guest.target, *SAMPLING, "--", program, case, MILLISECONDS, *arguments)
    return report(tracewire)


def attach(guest, tracewire, program, case):
    """The program's file is gone by then, so only the process leads to it."""
    job = guest.start(f"exec {program} {case} {FOREVER} >/tmp/ready")
    wait_until(lambda: guest.run("cat /tmp/ready", check=False).stdout, "the program to be ready")
    guest.run(f"rm /tmp/ready {program}")
    tracewire("record", *guest.target, *SAMPLING, "-p", job.pid, "-d", "0.3")
    job.signal("KILL")
    return report(tracewire)


def check(samples, *chain):
    """Every stack of the chain's leaf is complete, and has those callers. Returns them."""
    found = [sample for sample in samples if names(sample)[:1] == [chain[0]]]
    assert len(found) >= 5, describe(samples)
    wrong = [sample for sample in found if sample["stack_end"] != "complete"
             or [name for name in names(sample) if not name or not name.startswith("run_")
                 ][:len(chain)] != list(chain)]
    assert not wrong, describe(wrong)
    return found


def library(guest, function):
    return compile_program(guest.board, SOURCE, "-shared", "-fPIC", "-nostdlib",
                           f"-DLIBRARY={function}", f"-Wl,-e,{function},-z,noseparate-code",
                           name=f"lib{function}.so")


@on_each_kind
def test_a_fibers_root_is_a_root(guest, tracewire):
    samples = record(guest, tracewire, guest.build(SOURCE), "fiber")
    assert {len(names(sample)) for sample in check(samples, "spin", "repeat", "fiber_main")} == {4}


@on(full("qemu-x86_64"))
def test_a_32_bit_x86_fiber(guest, tracewire):
    samples = record(guest, tracewire, guest.build(SOURCE, "-m32", "-static"), "fiber")
    assert {len(names(sample)) for sample in check(samples, "spin", "repeat", "fiber_main")} == {4}


@on_each_kind
def test_a_process_whose_first_thread_has_ended(guest, tracewire):
    program = guest.build(SOURCE, "-static", name="survivor")
    check(attach(guest, tracewire, program, "survivor"), "spin", "repeat", "survivor")


@on_each_kind
def test_code_that_moved_to_anonymous_pages(guest, tracewire):
    program = guest.build(SOURCE, "-static", name="moving")
    check(record(guest, tracewire, program, "moved"), "moved_leaf", "repeat", "main")
    check(attach(guest, tracewire, program, "moved"), "moved_leaf", "repeat", "main")


@on("qemu-s390x")
def test_code_in_the_place_of_an_unloaded_library_gets_none_of_its_names(guest, tracewire):
    samples = record(guest, tracewire, guest.build(SOURCE), "unloaded",
                     guest.install(library(guest, "first")))
    leaves = [user_frames(sample)[0] for sample in samples]
    assert sum(frame["module"] == "[anonymous]" for frame in leaves) >= 5
    assert "packed_leaf" not in {frame.get("function") for frame in leaves}


@on_each_kind
def test_libraries_inside_a_zip_file(guest, tracewire, tmp_path):
    offsets = []
    with zipfile.ZipFile(tmp_path / "base.apk", "w") as archive:
        archive.comment = b"a comment"
        archive.writestr("classes.dex", bytes(9000), zipfile.ZIP_DEFLATED)
        for function in "first", "second":
            member = zipfile.ZipInfo(f"lib/lib{function}.so")
            # As zipalign does, with an extra field.
            unpadded = archive.fp.tell() + HEADER_SIZE + len(member.filename) + 4
            padding = -unpadded % PAGE
            member.extra = b"\x35\xd9" + padding.to_bytes(2, "little") + bytes(padding)
            offsets.append(unpadded + padding)
            archive.writestr(member, library(guest, function).read_bytes())
    samples = record(guest, tracewire, guest.build(SOURCE, "-static", name="packing"), "packed",
                     guest.install(tmp_path / "base.apk"), *offsets)
    for function in "first", "second":
        check([sample for sample in samples
               if user_frames(sample)[0]["module"] == f"/tmp/base.apk!/lib/lib{function}.so"],
              "packed_leaf", function, "repeat", "main")
    fetched = {path.read_bytes() for path in (tmp_path / "home").rglob("*") if path.is_file()}
    assert library(guest, "first").read_bytes() in fetched
    tracewire("export", "--to", "twr", "-o", "copy.twr")
    assert list(map(names, report(tracewire, "copy.twr"))) == list(map(names, samples))


@on_each_kind
@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_file_without_section_headers(guest, tracewire, tmp_path, hash_style):
    whole = compile_program(guest.board, SOURCE, "-rdynamic", "-funwind-tables",
                            f"-Wl,--hash-style={hash_style}")
    tool("llvm-objcopy", "--strip-sections", whole, tmp_path / "bare")
    assert "no sections" in tool("readelf", "-S", tmp_path / "bare")
    start, = (int(line.split()[0], 16) for line in tool("llvm-nm", whole).splitlines()
              if line.endswith(" hidden"))
    # ARM's tables do not tell where a function starts.
    hidden = None if guest.board.name == "qemu-arm" else f"bare+{start:#x}"
    check(record(guest, tracewire, guest.install(tmp_path / "bare"), "plain"),
          "spin", hidden, "repeat", "main")
