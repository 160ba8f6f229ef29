"""The installed tree, its manual and its completions."""

import os
import re
import shlex
import tarfile

import pytest

from harness import BUILD, ROOT, build_agent, make
from lab.base import run

COMMANDS = sorted(path.stem for path in ROOT.glob("host/cli/commands/*.c"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("a stage")
    build_agent("qemu-arm")
    make("install", f"DESTDIR={stage}", "PREFIX=/opt/trace wire")
    return stage / "opt/trace wire"


def test_programs_are_installed_and_agree_on_the_version(prefix):
    version = re.search(r"VERSION := (.*)", (ROOT / "Makefile").read_text())[1]
    for program in ("tracewire", "tracewire-agent"):
        assert run([prefix / "bin" / program, "--version"]).split()[:2] == [program, version]
    assert os.access(prefix / "lib/tracewire/qemu-arm/tracewire-agent", os.X_OK)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_a_man_page(prefix, command):
    page = prefix / f"share/man/man1/tracewire-{command}.1"
    assert f'"tracewire-{command} - ' in run(["lexgrog", page])
    assert "SYNOPSIS" in run(["man", "-l", page])
    assert f"[`{command}`]({command}.md)" in (ROOT / "docs/commands/README.md").read_text()


@pytest.mark.parametrize("line, expected", [
    ("re", {"record", "report"}),
    ("record --call-g", {"--call-graph"}),
    ("report --sysr", {"--sysroot"}),
    ("profile --format f", {"flat", "folded"}),
    ("export --to p", {"parquet", "perf.data", "perfetto", "pprof"}),
    ("record -- ls --c", set()),
])
def test_bash_completion(prefix, line, expected):
    words = [str(prefix / "bin/tracewire"), *line.split()]
    script = (f'. "$0"; COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; '
              f'_tracewire {shlex.join([words[0], words[-1], words[-2]])}; '
              'echo "${COMPREPLY[*]}"')
    file = prefix / "share/bash-completion/completions/tracewire"
    assert set(run(["bash", "-c", script, file]).split()) == expected


@pytest.mark.parametrize("line, expected", [("re", "record:"), ("report --sys", "--sysroot:")])
def test_zsh_completion(prefix, line, expected):
    words = ["tracewire", *line.split()]
    script = (f"_describe() {{ print -l -- ${{(P)2}} }}; words=({shlex.join(words)}); "
              f"CURRENT={len(words)}; PREFIX={words[-1]}; autoload _tracewire; _tracewire")
    environment = {"PATH": f"{prefix}/bin:/usr/bin", "FPATH": f"{prefix}/share/zsh/site-functions"}
    offered = run(["zsh", "-fc", script], env=environment).splitlines()
    assert any(entry.startswith(expected) for entry in offered)


def test_uninstall_leaves_no_file(tmp_path):
    make("install", f"DESTDIR={tmp_path}")
    assert (tmp_path / "usr/local/bin/tracewire").exists()
    make("uninstall", f"DESTDIR={tmp_path}")
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []


def test_the_tarball_has_the_sources_in_one_folder():
    make("dist")
    tarball = max(BUILD.glob("tracewire-*.tar.gz"), key=os.path.getmtime)
    folder = tarball.name.removesuffix(".tar.gz")
    with tarfile.open(tarball) as archive:
        assert {name.partition("/")[0] for name in archive.getnames()} == {folder}
        assert f"{folder}/LICENSE" in archive.getnames()
