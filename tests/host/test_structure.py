"""The rules of docs/architecture.md that the compiler cannot enforce."""

import re

from harness import ROOT

STAGES = ["common", "host/base", "host/capture", "host/sources", "host/decode", "host/model",
          "host/images", "host/unwind", "host/calls", "host/schedule", "host/views",
          "host/exports", "host/cli"]


def sources(folder):
    return {path.relative_to(ROOT): path.read_text() for path in (ROOT / folder).rglob("*.[ch]")}


def strays(folder, allowed):
    return [f"{path} includes {header}" for path, text in sources(folder).items()
            for header in re.findall(r'#include "(\w+/[^"]+)"', text)
            if not header.startswith(tuple(f"{each}/" for each in allowed))]


def test_a_stage_includes_only_stages_before_it():
    assert {f"host/{path.name}" for path in (ROOT / "host").iterdir()} == set(STAGES[1:])
    assert [stray for place, stage in enumerate(STAGES)
            for stray in strays(stage, STAGES[:place + 1])] == []


def test_the_agent_includes_nothing_of_the_host():
    assert strays("agent", ["agent", "common"]) == []


def test_only_the_agents_arch_folder_asks_the_compiler_for_its_architecture():
    macros = re.compile(r"\b__(x86_64__|i386__|aarch64__|arm__|s390x?__|riscv)\b")
    askers = {path.parent.as_posix() for folder in ("agent", "common", "host")
              for path, text in sources(folder).items() if macros.search(text)}
    assert askers == {"agent/arch"}
