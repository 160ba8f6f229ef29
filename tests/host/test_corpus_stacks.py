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
