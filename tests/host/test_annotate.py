"""`annotate` on glibc for every instruction set, beside perf, and its search for sources."""

import http.server
import os
import re
import shutil
import struct
import subprocess
import threading
import urllib.parse
from pathlib import Path

import pytest

from go_programs import SAMPLES
from harness import ROOT
from lab.peers import peer
from listings import (addresses, check_against_objdump, check_against_profile, function_sizes,
                      listings)
from perf_file import MMAP, PID, SAMPLE, padded, record, write_perf_data

IN_USER = 2
SHARES = ROOT / "tests/programs/shares.c"
TOOLCHAINS = ["x86_64-linux-gnu", "arm-linux-gnueabihf", *(
    pytest.param(name, marks=pytest.mark.full) for name in (
        "i686-linux-gnu", "aarch64-linux-gnu", "arm-linux-gnueabi", "s390x-linux-gnu",
        "riscv64-linux-gnu", "mipsel-linux-gnu", "mips-linux-gnu"))]


def build(program, *flags, compiler="gcc", source=SHARES):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    subprocess.run([compiler, "-O2", "-g", "-pthread", "-Wl,--build-id", *flags, source, "-o",
                    program], check=True)
    return program


def sample_each_function(program, starts=None):
    """Writes a perf.data with a sample at the start of each."""
    headers = subprocess.check_output(["readelf", "-lW", program], text=True)
    offset, start, size = (int(word, 16) for word in re.search(
        r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers).groups())
    mapping = struct.pack("<iiQQQ", PID, PID, start, size, offset) + padded(
        f"/{program.name}\0".encode())
    samples = [record(SAMPLE, struct.pack("<QIIQII", address, PID, PID, time, 4, 0), IN_USER)
               for time, address in enumerate(starts or function_sizes(program), 10**9)]
    file = write_perf_data(program.with_suffix(".data"), [record(MMAP, mapping, IN_USER), *samples])
    return file, "--sysroot", program.parent


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_all_of_a_static_glibc_program_is_as_objdump_has_it(tracewire, tmp_path, toolchain):
    program = build(tmp_path / "static", "-static", compiler=f"{toolchain}-gcc")
    found = listings(tracewire.jsonl("annotate", "*", *sample_each_function(program)))
    assert sum(listing["samples"] for listing in found) == len(function_sizes(program)) > 500
    check_against_objdump(found, toolchain, program)
    texts = [row["text"] for listing in found for row in listing["instruction"]]
    assert sum(text.startswith(".") for text in texts) < len(texts) * (
        0.1 if toolchain.startswith("arm") else 0.001)


@pytest.mark.full
@pytest.mark.parametrize("toolchain", ["arm-linux-gnueabihf", "arm-linux-gnueabi"])
def test_data_in_arm_code_is_found_without_mapping_symbols(tracewire, tmp_path, toolchain):
    program = build(tmp_path / "static", "-static", compiler=f"{toolchain}-gcc")
    arguments = sample_each_function(program)

    def instructions():
        return {(row["address"], row["text"])
                for row in tracewire.jsonl("annotate", "*", *arguments)
                if row["type"] == "instruction" and not row["text"].startswith(".")}

    marked = instructions()
    subprocess.run([f"{toolchain}-objcopy", "--wildcard", "-N", "$*", program], check=True)
    assert "$d" not in subprocess.check_output(["readelf", "-sW", program], text=True)
    inferred = instructions()
    assert len(marked - inferred) < 0.001 * len(marked)
    assert len(inferred - marked) < 0.005 * len(marked)


@pytest.mark.parametrize("release", ["14", pytest.param("15", marks=pytest.mark.full)])
def test_a_chosen_llvm(tracewire, tmp_path, release):
    library = Path(f"/usr/lib/x86_64-linux-gnu/libLLVM-{release}.so.1")
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    program = build(tmp_path / "shares", compiler="aarch64-linux-gnu-gcc")
    result = tracewire("annotate", "sixty", *sample_each_function(program),
                       env={"TRACEWIRE_LLVM": str(library)})
    assert re.search(r"bl +0x\w+ <clock_gettime@plt>", result.stdout) and not result.stderr


def test_only_annotate_needs_llvm(tracewire, tmp_path):
    arguments = sample_each_function(build(tmp_path / "shares"))
    missing = {"TRACEWIRE_LLVM": "/none"}
    assert "TRACEWIRE_LLVM" in tracewire("annotate", "sixty", *arguments, env=missing,
                                         status=1).stderr
    assert "LLVM" not in tracewire("profile", *arguments, env={"LD_DEBUG": "files"}).stderr


def test_shares_are_perfs(tracewire, agent, tmp_path):
    tracewire("record", *SAMPLES, "--", build(tmp_path / "shares"), 5)
    tracewire("export", "--to", "perf.data", "-o", "perf.data")
    text = subprocess.check_output([peer("perf"), "annotate", "--stdio", "-i", "perf.data", "-s",
                                    "sixty"], cwd=tmp_path, env=tracewire.env, text=True)
    theirs = {int(address, 16): float(share)
              for share, address in re.findall(r"(?m)^ +([\d.]+) +: +([0-9a-f]+): ", text)}
    text = tracewire("annotate", "sixty").stdout
    rows = re.findall(r"(?m)^(.{8})[ \d.%]* ([0-9a-f]{4}) [ >] ", text.partition("ADDRESS")[2])
    ours = {int(address, 16): float(share.strip(" %") or 0) for share, address in rows}
    assert ours == theirs and sum(ours.values()) > 99


def test_text_has_inlined_code_under_its_call_and_marks_jumps(tracewire, agent, tmp_path):
    tracewire("record", *SAMPLES, "--", build(tmp_path / "shares"), 4)
    check_against_profile(tracewire, ["thirty", "burn", "main"])
    text = tracewire("annotate", " sixty ").stdout
    assert re.search(r"^sixty \(shares\): \d+ samples", text)
    assert re.search(r"  shares.c:\d+  burn\(&balance, 6\);\n(.*    burn shares.c:.*\n)*"
                     r".*    burn shares.c:\d+  (sink = sink|for \(int step)", text)
    loop = re.search(r"jne +0x(\w+) ↑", text)[1]
    assert f" {loop} > " in text and "<clock_gettime@plt>" in text
    titles = re.findall(r"(?m)^\w.*?:", tracewire("annotate", "burn").stdout)
    assert titles[0] == "burn, inlined in sixty (shares):" and len(titles) == 3
    assert re.search(r"\d+\.\d+% +\w+ +callq +\*", tracewire("annotate", "main").stdout)


def test_cxx_functions_go_by_their_short_names(tracewire, agent, tmp_path):
    program = build(tmp_path / "shapes", compiler="g++", source=SHARES.with_name("shapes.cc"))
    tracewire("record", *SAMPLES, "--", program)
    text = tracewire("annotate", "shapes::Grid<>::fill").stdout
    assert text.startswith("shapes::Grid<int>::fill(int) (shapes): ")
    assert "  shapes::Grid<>::touch shapes.cc:" in text
    overloads = {row["function"] for row in listings(tracewire.jsonl("annotate", "shapes::draw"))}
    assert {"shapes::draw(int)", "shapes::draw(char const*)"} <= overloads


def test_without_the_code_the_samples_are_still_shown(tracewire, agent, tmp_path):
    tracewire("record", *SAMPLES, "--", build(tmp_path / "shares"), 2)
    tracewire("export", "--to", "twr", "--resolved", "-o", "resolved.twr")
    assert "has no instructions" in tracewire("annotate", "sixty", "resolved.twr").stderr
    [whole], [bare] = (listings(tracewire.jsonl("annotate", "sixty", file))
                       for file in ("trace.twr", "resolved.twr"))
    assert sum(row["samples"] for row in bare["instruction"]) == whole["samples"] > 0
    assert len(addresses(bare)) < len(addresses(whole))


class Moved:
    """A program whose source has been moved from build/ to elsewhere/."""

    def __init__(self, tracewire, folder, compiler):
        self.tracewire, self.compiled = tracewire, folder / "build/src/shares.c"
        self.compiled.parent.mkdir(parents=True)
        shutil.copy2(SHARES, self.compiled)
        self.program = build(folder / "shares", "-gdwarf-5", compiler=compiler,
                             source=self.compiled)
        self.arguments = sample_each_function(self.program)
        (folder / "build").rename(folder / "elsewhere")
        self.source = folder / "elsewhere/src/shares.c"

    def annotate(self, *options, **keywords):
        """Whether the source is shown, and the warnings."""
        result = self.tracewire("annotate", "sixty", *self.arguments, *options, **keywords)
        assert "shares.c:" in result.stdout
        return "burn(&balance, 6);\n" in result.stdout, result.stderr


def test_sources_are_found_by_folder_by_prefix_and_in_the_sysroot(tracewire, tmp_path):
    moved = Moved(tracewire, tmp_path, "gcc")
    shown, warnings = moved.annotate()
    assert not shown and f"cannot find {moved.compiled}; give --source-dir" in warnings
    assert not moved.annotate("--prefix-map", f"{tmp_path}/bui=elsewhere")[0]
    for options in (["--source-dir", "elsewhere"], ["--source-dir", "elsewhere/src"],
                    ["--prefix-map", f"{tmp_path}/build/=elsewhere"]):
        assert moved.annotate(*options) == (True, "")
    in_sysroot = tmp_path / moved.compiled.relative_to("/")
    in_sysroot.parent.mkdir(parents=True)
    in_sysroot.write_bytes(SHARES.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(in_sysroot, (0, moved.program.stat().st_mtime + 10))
    shown, warnings = moved.annotate()
    assert shown and "is newer than the program" in warnings


def test_a_source_with_another_checksum_is_not_shown(tracewire, tmp_path):
    moved = Moved(tracewire, tmp_path, "clang")
    rows = tracewire.jsonl("annotate", "sixty", *moved.arguments, "--source-dir", "elsewhere")
    assert {row["verified"] for row in rows if "source" in row} == {True}
    moved.source.write_text(SHARES.read_text().replace("33", "35"))
    shown, warnings = moved.annotate("--source-dir", "elsewhere")
    assert not shown and "elsewhere/src/shares.c is not shown: its checksum differs" in warnings
    assert moved.annotate("--source-dir", "elsewhere", "--source-dir", SHARES.parent) == (True, "")


def test_sources_come_from_debuginfod(tracewire, tmp_path):
    moved, asked = Moved(tracewire, tmp_path, "clang"), []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            asked.append(urllib.parse.unquote(path))
            return str(moved.source)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        result = moved.annotate(env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                                     "no_proxy": "127.0.0.1"})
        server.shutdown()
    assert result == (True, "")
    assert re.fullmatch(rf"/buildid/\w+/source{moved.compiled}", *asked)


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "name a function"), (["sixyt"], 1, "did you mean 'sixty'?"),
    (["sixty", "--prefix-map", "old"], 2, "is not OLD=NEW"),
    (["sixty", "--source-dir", "none"], None, "cannot use none")])
def test_refusals(tracewire, tmp_path, arguments, status, words):
    file, *images = sample_each_function(build(tmp_path / "shares"))
    result = tracewire("annotate", "-i", file, *images, *arguments, status=status)
    assert result.returncode and words in result.stderr
