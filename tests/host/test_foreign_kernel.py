"""Naming the kernel's frames in a perf.data from another machine, which holds no symbols."""

import re

import pytest

import wire
from stack_oracle import tool


@pytest.fixture
def file(real):
    return real("x86_64-stacks.data")


def kernel_frames(tracewire, file):
    return [frame for sample in tracewire.jsonl("report", file)
            for frame in sample["stack"] if frame.get("module") == "[kernel]"]


def test_another_machines_kernel_gets_no_names_from_this_one(tracewire, file):
    frames = kernel_frames(tracewire, file)
    assert frames and not any("function" in frame for frame in frames)
    assert "give --kallsyms or --vmlinux" in tracewire("report", file).stderr


def test_hidden_kernel_addresses(tracewire, file, tmp_path):
    (tmp_path / "kallsyms").write_text("0000000000000000 T _stext\n0000000000000000 T schedule\n")
    report = tracewire("report", file, "--kallsyms", "kallsyms")
    assert "kptr_restrict" in report.stderr and "schedule" not in report.stdout


def test_vmlinux_is_moved_as_the_kernel_was_and_checked(tracewire, real, file, tmp_path):
    original = real("x86_64-stacks.twr")
    files = b"".join(data for _, name, _, data in wire.recorded(original) if name == "kernel_file")
    start = int(re.search(rb"(\w{16}) T _stext\n", files)[1], 16)
    address = int(kernel_frames(tracewire, file)[0]["address"], 16)
    kernel, = (image for image in tracewire.info(original)["targets"][0]["images"]
               if image["path"] == "[kernel]")

    def report_with(build_id):
        (tmp_path / "kernel.s").write_text(
            f".globl _text, _stext\n_text: _stext: .skip {address - start - 0x41}\n"
            ".type mapped,@function\nmapped: .skip 0x1000\n.size mapped,0x1000\n")
        tool("gcc", "-nostdlib", "-static", f"-Wl,-e,_text,--build-id=0x{build_id}",
             tmp_path / "kernel.s", "-o", tmp_path / "vmlinux")
        return tracewire("report", file, "--vmlinux", "vmlinux")

    assert f"{address:x} mapped+0x41 " in report_with(kernel["build_id"]).stdout
    wrong = report_with("00" * 20)
    assert "mapped" not in wrong.stdout and "vmlinux is from a different build" in wrong.stderr
