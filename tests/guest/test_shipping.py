"""What is shipped works with no checkout: the package, the tarball and the init script."""

import os
import shutil

import pytest

from harness import BUILD, ROOT, Tracewire, build_agent, make, on
from lab.base import run


def record_over_ssh_and_export(guest, prefix, folder):
    tracewire = Tracewire(prefix / "bin/tracewire", folder)
    tracewire.env["TRACEWIRE_SSH"] = f"ssh -F {guest.ssh_config}"

    tracewire("record", "-t", "ssh://board", "--", guest.build("pipeline.c"))
    assert "run_round" in tracewire("profile").stdout
    tracewire("export", "--to", "html", "-o", "report.html")
    assert "</html>" in (folder / "report.html").read_text()


@on("qemu-arm64")
def test_an_installed_tree(guest, tmp_path):
    build_agent("qemu-arm")
    make("install", f"PREFIX={tmp_path}/prefix")
    record_over_ssh_and_export(guest, tmp_path / "prefix", tmp_path)


@pytest.mark.full
@on("qemu-arm64")
def test_the_debian_package(guest, tmp_path):
    make("deb")
    package = max(BUILD.glob("tracewire_*.deb"), key=os.path.getmtime)
    assert "libdw1" in run(["dpkg-deb", "--field", package, "Depends"])
    run(["dpkg-deb", "--extract", package, tmp_path / "root"])
    record_over_ssh_and_export(guest, tmp_path / "root/usr", tmp_path)


@pytest.mark.full
@on("qemu-arm64")
def test_the_tarball(guest, tmp_path):
    make("dist")
    source = tmp_path / "source"
    source.mkdir()
    run(["tar", "-xf", max(BUILD.glob("tracewire-*.tar.gz"), key=os.path.getmtime),
         "--strip-components=1"], cwd=source)
    for arguments in (["BOARD=qemu-arm64"], ["install", f"PREFIX={tmp_path}/prefix"]):
        run(["make", f"-j{os.cpu_count()}", *arguments], cwd=source,
            env={name: os.environ[name] for name in ("PATH", "HOME")})
    shutil.rmtree(source)
    record_over_ssh_and_export(guest, tmp_path / "prefix", tmp_path)


@on("qemu-arm")
def test_the_init_script(guest, tracewire):
    script = "sh " + guest.install(ROOT / "packaging/init/S90tracewire-agent")
    port_taken = guest.run(f"{script} start", check=False)
    assert port_taken.returncode == 1 and "did not start" in port_taken.stderr
    guest.stop_agent()
    for action in ("start", "restart"):
        guest.run(f"{script} {action}; until netstat -lt | grep -q :4823; do sleep 0.1; done")
        assert "sched_switch" in tracewire("list", *guest.target, "sched*").stdout
    guest.run(f"{script} stop && ! netstat -lt | grep :4823")
