"""The agent's sizes and configurations, and building it alone."""

import subprocess

import pytest

from harness import BOARDS, ROOT, SMALL_BOARDS, Board, LabError, build_agent, make
from lab.base import run
from lab.options import agent_with, switches
from lab.sysroot import musl_sysroot

KIB = 1024
ALL_BOARDS = (*BOARDS, "qemu-riscv64")


@pytest.mark.parametrize("board", [*ALL_BOARDS, *(
    pytest.param(board, marks=pytest.mark.full) for board in SMALL_BOARDS)])
def test_the_default_agent_is_static_and_small(board):
    agent = build_agent(board)
    assert agent.stat().st_size <= (320 if "mips" in board else 256) * KIB
    assert "INTERP" not in run(["readelf", "--segments", agent])


@pytest.mark.parametrize("board", ALL_BOARDS)
def test_the_minimal_agent_is_smaller(board):
    assert build_agent(board, ROOT / "boards/minimal_defconfig").stat().st_size <= 100 * KIB


# Each is a whole build of the agent.
@pytest.mark.parametrize("option", [
    pytest.param(option, marks=[] if option in ("FTRACE", "PERF") else pytest.mark.full)
    for option in switches()])
def test_each_option_changes_the_agent_and_builds_alone(option):
    """Turns off each option that is on, and picks each other choice; zstd gives the largest."""
    symbol = switches()[option]
    agent = agent_with("qemu-x86_64", **{option: bool(symbol.choice)})
    assert run([agent, "--version"]).startswith("tracewire-agent ")
    is_default = bool(symbol.choice) and symbol.str_value == "y"
    sizes = [run(["size", each]).split()[6] for each in (agent, build_agent("qemu-x86_64"))]
    assert (sizes[0] == sizes[1]) == is_default
    assert "bytes" in symbol.nodes[0].help


@pytest.mark.parametrize("line, word", [("CONFIG_PREF=y", "CONFIG_PREF"),
                                        ("# CONFIG_TLS is not set", "TLS"),
                                        ("CONFIG_PERF=maybe", "maybe")])
def test_a_bad_configuration_is_refused(tmp_path, line, word):
    (tmp_path / "defconfig").write_text(f"{line}\n")
    with pytest.raises(LabError, match=word):
        make("agent", f"O={tmp_path}", f"DEFCONFIG={tmp_path}/defconfig")


def test_a_defconfig_makes_its_board_part_of_the_build(tmp_path):
    make("qemu-arm_defconfig", f"O={tmp_path}")
    assert 'CONFIG_BOARD="qemu-arm"' in (tmp_path / ".config").read_text()
    database = subprocess.run(["make", "-pq", f"O={tmp_path}", "FORCE"], cwd=ROOT, text=True,
                              capture_output=True).stdout
    assert any(line.startswith("all:") and "qemu-arm/tracewire-agent" in line
               for line in database.splitlines())


def test_the_agent_builds_alone_with_a_user_s_cross_toolchain(tmp_path):
    sysroot = musl_sysroot(Board.named("qemu-s390x"))
    make("install-agent", f"O={tmp_path}/out", f"DESTDIR={tmp_path}", "PREFIX=/usr",
         "CROSS_COMPILE=s390x-linux-gnu-", f"LDFLAGS=-static -L{sysroot}/lib",
         f"CFLAGS=-Os -specs={sysroot}/musl.specs -isystem {sysroot}/include")
    assert "S/390" in run(["readelf", "-h", tmp_path / "usr/bin/tracewire-agent"])
    assert not list(tmp_path.glob("out/**/host"))


@pytest.mark.unsanitized
def test_the_agent_needs_none_of_the_analyser_s_libraries(tracewire):
    needed = run(["ldd", tracewire.program.with_name("tracewire-agent")])
    assert "libmbedtls" in needed
    assert not any(name in needed for name in ("libdw", "libelf", "libtraceevent", "libncurses"))
