"""Runs each linter on the files that it applies to."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Sequence

from .base import BUILD, CACHE, ROOT, cached, digest, run
from .board import make

# The analyser's default budget takes four times as long on this tree.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]
JS_LINTERS = ROOT / "scripts/js"


def project_files() -> list[str]:
    names = run(["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    return [name for name in names.splitlines() if (ROOT / name).is_file()]


def language(name: str) -> str:
    if Path(name).suffix in (".c", ".h", ".cc", ".cpp", ".py", ".sh", ".bash", ".js", ".ts"):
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


def node_modules() -> Path:
    """Installs the locked versions of ESLint and TypeScript in the cache."""
    def fill(folder: Path) -> None:
        shutil.copytree(JS_LINTERS, folder, dirs_exist_ok=True)
        run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder)

    locked = digest((JS_LINTERS / "package-lock.json").read_text())
    return cached(f"npm/{locked}", fill) / "node_modules"


def eslint(files: list[str]) -> str:
    modules = node_modules()
    return complaints(["env", f"NODE_PATH={modules}", f"{modules}/.bin/eslint", "--max-warnings=0",
                       f"--config={JS_LINTERS}/eslint.config.js", *files])


def tsc(files: list[str]) -> str:
    """Checks the whole folder of each file, by the tsconfig.json there."""
    modules = node_modules()
    return "".join(complaints([f"{modules}/.bin/tsc", "--project", folder,
                               "--typeRoots", f"{modules}/@types"])
                   for folder in sorted({os.path.dirname(name) for name in files}))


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
        "eslint": (eslint, written_in("js")),
        "tsc": (tsc, [name for name in written_in("js", "ts") if not name.startswith("scripts/")]),
        "clang-tidy": (clang_tidy, written_in("c")),
    }
    results = {}
    for name, (linter, chosen) in linters.items():
        if chosen:
            found = linter(chosen)
            print(f"{found}{'FAIL' if found else 'PASS'} {name}, {len(chosen)} files", flush=True)
            results[name] = not found
    return results
