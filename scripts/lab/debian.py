"""Unpacks packages of any Debian suite and architecture without changing this machine."""

import fcntl
import os
import re
import shutil
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from .base import CACHE, LabError, cached, digest, run, say

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
INDEX_LIFETIME_SECONDS = 24 * 3600


def mirror() -> str:
    if "DEBIAN_MIRROR" in os.environ:
        return os.environ["DEBIAN_MIRROR"]
    found = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).split()
    if not found:
        raise LabError("apt knows no Debian mirror; run `apt-get update`, or set DEBIAN_MIRROR")
    return found[0]


@dataclass(frozen=True)
class Archive:
    suite: str
    architecture: str
    kind: str = "deb"

    @property
    def state(self) -> Path:
        return CACHE / "apt" / f"{self.suite}-{self.architecture}-{self.kind}"

    def options(self) -> list[str]:
        settings = {
            "APT::Architecture": self.architecture,
            "APT::Architectures": self.architecture,
            "APT::Sandbox::User": "root",
            "APT::Install-Recommends": "false",
            "Acquire::Retries": 3,
            "Acquire::Languages": "none",
            "Acquire::GzipIndexes": "false",
            "Debug::NoLocking": "true",
            "Dir::State": self.state,
            "Dir::State::status": "/dev/null",
            "Dir::Cache": self.state,
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Dir::Etc::SourceList": self.state / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::Etc::PreferencesParts": "-",
        }
        return [f"-o{name}={value}" for name, value in settings.items()]

    def update(self) -> None:
        (self.state / "lists/partial").mkdir(parents=True, exist_ok=True)
        stamp = self.state / "updated"
        with open(self.state / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if stamp.exists() and time.time() - stamp.stat().st_mtime < INDEX_LIFETIME_SECONDS:
                return
            suites = sorted({self.suite, self.suite.removesuffix("-backports")})
            (self.state / "sources.list").write_text("".join(
                f"{self.kind} [signed-by={KEYRING}] {mirror()} {suite} main\n" for suite in suites))
            hooks = self.state / "no-hooks.conf"
            hooks.write_text("#clear APT::Update::Post-Invoke;\n"
                             "#clear APT::Update::Post-Invoke-Success;\n")
            run(["apt-get", "-c", hooks, *self.options(), "update", "--error-on=any"])
            stamp.touch()

    def apt(self, program: str, *arguments: object, cwd: Path | None = None) -> str:
        self.update()
        return run([program, *self.options(), "-t", self.suite, *arguments], cwd=cwd)

    def newest(self, pattern: str) -> str:
        """The package with the highest version in its name among those that match."""
        names = [name for name in self.apt("apt-cache", "pkgnames", "linux-").split()
                 if re.fullmatch(pattern, name)]
        if not names:
            raise LabError(f"Debian {self.suite} has no {self.architecture} package like {pattern}")
        return max(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])

    def unpack(self, packages: Sequence[str], into: Path, dependencies: bool = False) -> None:
        say(f"fetching {' '.join(packages)} ({self.suite}, {self.architecture})")
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            if dependencies:
                Path(downloads, "partial").mkdir()
                self.apt("apt-get", f"-oDir::Cache::Archives={downloads}", "install", "--yes",
                         "--download-only", *packages)
            else:
                self.apt("apt-get", "download", *packages, cwd=Path(downloads))
            for package in sorted(Path(downloads).glob("*.deb")):
                run(["bash", "-o", "pipefail", "-c", 'dpkg-deb --fsys-tarfile "$0" | '
                     'tar -x --keep-directory-symlink --no-same-owner -C "$1"', package, into])

    def tree(self, packages: Sequence[str], dependencies: bool = True) -> Path:
        """A cached root folder, with /usr merged, that holds the packages."""
        def fill(root: Path) -> None:
            merge_usr(root)
            self.unpack(packages, root, dependencies)
            make_links_relative(root)

        key = digest(sorted(packages), dependencies)
        return cached(f"trees/{self.suite}-{self.architecture}-{key}", fill)


def command_in(tree: Path, program: str) -> list[str]:
    """Starts a program of an amd64 tree with that tree's own loader and libraries."""
    libraries = tree / "usr/lib/x86_64-linux-gnu"
    return [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries),
            f"{tree}/usr/bin/{program}"]


def merge_usr(root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")


def make_links_relative(root: Path) -> None:
    """An absolute link would lead out of the tree, to this machine's own files."""
    for link in list(root.rglob("*")):
        if link.is_symlink() and link.readlink().is_absolute():
            target = root / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))


def source(package: str, suite: str) -> Path:
    """A cached source package, unpacked and with Debian's patches applied."""
    def fill(folder: Path) -> None:
        say(f"fetching the source of {package} ({suite})")
        with tempfile.TemporaryDirectory(dir=CACHE) as downloads:
            Archive(suite, "amd64", "deb-src").apt("apt-get", "source", "--only-source", package,
                                                   cwd=Path(downloads))
            shutil.move(next(p for p in Path(downloads).iterdir() if p.is_dir()), folder / "source")

    return cached(f"sources/{suite}-{package}", fill) / "source"
