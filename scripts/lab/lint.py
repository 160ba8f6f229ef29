"""Runs each linter on the files that it applies to."""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Sequence

from .base import BUILD, CACHE, ROOT, digest, run
from .board import make

# The analyser's default budget takes four times as long on this tree.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]


def project_files() -> list[str]:
    names = run(["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    return [name for name in names.splitlines() if (ROOT / name).is_file()]


def language(name: str) -> str:
    if Path(name).suffix in (".c", ".h", ".cc", ".cpp", ".py", ".sh", ".bash"):
        return Path(name).suffix[1:].replace("bash", "sh")
    with open(ROOT / name, "rb") as file:
        first = file.readline(100)
    if not first.startswith((b"#!", b"# shellcheck")):
        return ""
    return "py" if b"python" in first else "sh"


def complaints(command: Sequence[str]) -> str:
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, errors="replace")
    return (result.stdout or f"{command[0]} failed\n") if result.returncode else ""


def clang_tidy(files: list[str]) -> str:
    """Skips a file if it has passed before with the same headers, flags and settings."""
    make("lint-flags")
    flags = shlex.split((BUILD / "lint-flags").read_text())
    settings = digest(run(["clang-tidy", "--version"]), (ROOT / ".clang-tidy").read_text())
    (CACHE / "tidy").mkdir(parents=True, exist_ok=True)

    def check(name: str) -> str:
        expanded = subprocess.run(["cc", "-E", "-C", "-P", *flags, name], cwd=ROOT,
                                  capture_output=True).stdout
        passed = CACHE / "tidy" / digest(settings, expanded, (ROOT / name).read_bytes())
        if passed.exists():
            return ""
        found = complaints(["clang-tidy", "--quiet", name, "--", *flags, *ANALYSER_BUDGET])
        if not found:
            passed.touch()
        return found

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return "".join(pool.map(check, files))


def tool(*command: str) -> Callable[[list[str]], str]:
    return lambda files: complaints([*command, *files])


def lint(files: Sequence[str]) -> dict[str, bool]:
    """Prints what the linters find, and returns whether each one passed."""
    def written_in(*languages: str) -> list[str]:
        return [name for name in files if language(name) in languages]

    linters = {
        "clang-format": (tool("clang-format", "--dry-run", "--Werror"),
                         written_in("c", "h", "cc", "cpp")),
        "shellcheck": (tool("shellcheck"), written_in("sh")),
        "flake8": (tool(sys.executable, "-m", "flake8"), written_in("py")),
        "mypy": (tool(sys.executable, "-m", "mypy"),
                 [name for name in written_in("py")
                  if name.startswith(("scripts/", "tests/bench/"))]),
        "clang-tidy": (clang_tidy, written_in("c")),
    }
    results = {}
    for name, (linter, chosen) in linters.items():
        if chosen:
            found = linter(chosen)
            print(f"{found}{'FAIL' if found else 'PASS'} {name}, {len(chosen)} files", flush=True)
            results[name] = not found
    return results
