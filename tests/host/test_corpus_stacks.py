"""perf's own recordings of the corpus's chain.c, from four architectures."""

import pytest

from stack_oracle import describe, names, tool

CHAINS = [["main", *["descend"] * 12, "outer_inline", "inner_inline", "spin"],
          ["main", "compare", "spin"], ["main", "on_signal", "spin"]]


def unpack(corpus, arch, folder):
    tool("tar", "-C", folder, "-xf", corpus / f"perf/{arch}-sysroot.tar.zst")
    return folder / arch


@pytest.mark.parametrize("arch", ["x86_64", "arm64", "arm", "s390x"])
def test_every_sample_inside_main_is_complete(tracewire, corpus, tmp_path, arch):
    samples = tracewire.jsonl("report", corpus / f"perf/{arch}-chain.data",
                              "--sysroot", unpack(corpus, arch, tmp_path))
    in_main = [index for index, sample in enumerate(samples) if "main" in names(sample)]
    inside = samples[in_main[0]:in_main[-1] + 1]
    assert len(inside) > 0.9 * len(samples)
    short = [sample for sample in inside if sample["stack_end"] != "complete"]
    # In one sample the kernel saved no byte of the stack.
    assert [sample["time"] for sample in short] == ([8667395990] if arch == "s390x" else []), (
        describe(short))

    own = {tuple(name for name in reversed(names(sample)) if any(name in each for each in CHAINS))
           for sample in inside if sample not in short}
    assert own >= set(map(tuple, CHAINS))
    assert all(any(list(stack) == chain[:len(stack)] for chain in CHAINS) for stack in own)


def test_another_machines_kernel_gets_no_names_from_this_one(tracewire, corpus):
    report = tracewire("report", corpus / "perf/x86_64-chain.data")
    frames = [frame for sample in tracewire.jsonl("report", corpus / "perf/x86_64-chain.data")
              for frame in sample["stack"] if frame["module"] == "[kernel]"]
    assert frames and not any("function" in frame for frame in frames)
    assert "give --kallsyms or --vmlinux" in report.stderr


def test_hidden_kernel_addresses(tracewire, corpus, tmp_path):
    (tmp_path / "kallsyms").write_text("0000000000000000 T _stext\n0000000000000000 T schedule\n")
    report = tracewire("report", corpus / "perf/x86_64-chain.data", "--kallsyms", "kallsyms")
    assert "kptr_restrict" in report.stderr and "schedule" not in report.stdout


def test_vmlinux_is_moved_as_the_kernel_was_and_checked(tracewire, corpus, tmp_path):
    def report_with(build_id):
        (tmp_path / "kernel.s").write_text(
            ".globl _text\n_text: .skip 0x395000\n.type mapped,@function\n"
            "mapped: .skip 0x1000\n.size mapped,0x1000\n")
        tool("gcc", "-nostdlib", "-static", f"-Wl,-e,_text,--build-id=0x{build_id}",
             tmp_path / "kernel.s", "-o", tmp_path / "vmlinux")
        return tracewire("report", corpus / "perf/x86_64-chain.data", "--vmlinux", "vmlinux")

    right = report_with("780f2f47538a4f6dd89290f22e78060edf2b1cfb")
    assert "ffffffff8ed9541b mapped+0x41b" in right.stdout
    wrong = report_with("00" * 20)
    assert "mapped" not in wrong.stdout and "vmlinux is from a different build" in wrong.stderr
