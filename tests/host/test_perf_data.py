"""Reading perf.data, and exporting it and .twr, against files that perf and trace-cmd wrote."""

import csv
import gzip
import random
import re
import struct
import subprocess
from collections import Counter

import pytest

from lab.peers import peer
from real_recordings import kernel_text, overruns, sysroot_of
from scenario import MS, Machine, save

GROUP_SAMPLES = {"x86_64": 172, "arm64": 158, "arm": 175, "s390x": 114}


def perf_script(file, *options):
    return subprocess.run([peer("perf"), "script", "-i", file, *map(str, options)], check=True,
                          capture_output=True, text=True, errors="replace").stdout


def test_public_files_have_their_stated_counts(tracewire, corpus):
    with open(corpus / "public/MANIFEST.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    stated = {row["file"]: int(row["records"]) for row in rows if row["file"].endswith(".data")}
    assert len(stated) > 20
    assert {name: tracewire.info(corpus / "public" / name)["records"] for name in stated} == stated


@pytest.mark.parametrize("arch", GROUP_SAMPLES)
def test_group_totals_are_the_sums_of_perfs_deltas(tracewire, corpus, arch):
    expected = Counter()
    with gzip.open(corpus / f"perf/{arch}-group.perf-script.txt.gz", "rt") as lines:
        for *_, delta, name in map(str.split, lines):
            expected[name.rstrip(":")] += int(delta)
    samples = tracewire.jsonl("report", corpus / f"perf/{arch}-group.data")
    assert len(samples) == GROUP_SAMPLES[arch]
    assert +Counter(samples[-1]["counters"]) == expected


@pytest.mark.parametrize("name", ["s390x-group.data", "perf/s390x-group.data",
                                  "public/pipe-perf6.16-compressed2.data",
                                  "public/pipe-4.14-switch-namespaces.data"])
def test_a_cut_file_gives_what_it_has_and_the_offset(tracewire, real, tmp_path, name):
    whole, counts = real(name).read_bytes().split(b"[ perf record: ")[0], []
    cuts = sorted({1, 8, 17, 103, len(whole) - 1, *random.Random(1).sample(range(len(whole)), 25)})
    for size in cuts:
        (tmp_path / "cut").write_bytes(whole[:size])
        result = tracewire("report", "--format", "jsonl", "cut", status=None)
        counts.append(result.stdout.count("\n"))
        # A pipe that ends between two records is whole, and those all start at multiples of 4.
        if result.returncode != 0 or "pipe" not in name or size % 4:
            assert result.returncode == 1 and re.search(r"offset \d+", result.stderr), size
    assert counts == sorted(counts) and counts[-1] > 0


def test_unknown_records_are_skipped_and_counted(tracewire, corpus, tmp_path):
    whole = (corpus / "public/pipe-4.14-no-attr-ids.data").read_bytes()
    unknown = b"".join(struct.pack("<IHHQ", kind, 0, 16, 0) for kind in (60, 999))
    (tmp_path / "input").write_bytes(whole[:16] + unknown + whole[16:])
    assert tracewire.info("input")["records"] == 7
    assert "skipped 2 records" in tracewire("report", "input").stderr


@pytest.mark.parametrize("arch", ["x86_64", "arm64", "arm", "s390x"])
def test_perf_reads_the_exported_stacks(tracewire, real, tmp_path, arch):
    file, sysroot = real(f"{arch}-stacks.twr"), sysroot_of(arch)
    tracewire("export", file, "--sysroot", sysroot, "--to", "perf.data", "-o", "out")
    ours = tracewire.jsonl("report", file, "--sysroot", sysroot)
    script = perf_script(tmp_path / "out", "--symfs", sysroot, "--no-inline")
    theirs = script.split("cpu-clock:")[1:]
    assert len(theirs) == len(ours) and " main+" in script
    for sample, text in zip(ours, theirs):
        assert (" main+" in text) == any(each.get("function") == "main" for each in sample["stack"])


def test_perf_reads_exported_groups_tracepoints_and_losses(tracewire, real, tmp_path):
    def export(name):
        tracewire("export", real(name), "--to", "perf.data", "-o", "out")
        return perf_script(tmp_path / "out", "--show-lost-events")

    samples, deltas = tracewire.jsonl("report", real("s390x-group.twr")), Counter()
    for delta, name in re.findall(r" (\d+) +([\w-]+): ", export("s390x-group.twr")):
        deltas[name] += int(delta)
    assert +deltas == +Counter(samples[-1]["counters"])
    runtimes = re.findall(r"sched_stat_runtime: (.*)", kernel_text("s390x-events"))
    text = export("s390x-events.twr")
    assert runtimes and all(runtime in text for runtime in runtimes)
    text = export("s390x-lost.twr")
    assert sorted(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", text))) == sorted(overruns())
    events = tracewire.info(real("s390x-lost.twr"))["records"]
    assert len(re.findall(r" (?:ftrace:print|sched:sched_switch): ", text)) == events


def test_perf_data_holds_one_target(tracewire, tmp_path):
    machines = Machine("a"), Machine("b")
    machines[1].switch(MS, 0, 10)
    save(tmp_path / "trace.twr", *machines)
    assert "--target a" in tracewire("export", "--to", "perf.data", "-o", "out", status=2).stderr
    assert not (tmp_path / "out").exists()
    (tmp_path / "out").write_text("precious" * 10000)
    tracewire("export", "--to", "perf.data", "-o", "out", status=2)
    assert (tmp_path / "out").read_text() == "precious" * 10000
    tracewire("export", "--to", "perf.data", "-o", "out", "--target", "b")
    assert tracewire.info("out")["records"] == 1
    assert b"precious" not in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("name, selectors", [
    ("s390x-probe.twr", []),
    ("s390x-lost.dat", ["--cpu", "0"]),
    ("arm-events.dat", ["-e", "sched", "--time", "+0.02,+0.9"]),
    ("x86_64-events.twr", ["--cpu", "1"]),
    ("s390x-group.data", ["--time", "+0.1,"]),
    ("arm-stacks.twr", []),
    ("ftrace/s390x-instances.dat", []),
    ("public/x86_64-3.8-forkexit.data", ["--time", ",+1"]),
    ("public/x86_64-lost-samples.data", []),
])
@pytest.mark.parametrize("resolved", [[], ["--resolved"]], ids=["cut", "resolved"])
def test_a_twr_export_gives_the_same_report(tracewire, real, name, selectors, resolved):
    images = ["--sysroot", sysroot_of("arm")] if "stacks" in name else []
    expected = tracewire.jsonl("report", real(name), *selectors, *images)
    tracewire("export", real(name), *selectors, *images, "--to", "twr", *resolved, "-o", "out")
    assert expected and tracewire.jsonl("report", "out", *([] if resolved else images)) == expected


def test_a_resolved_export_holds_no_stack_memory(tracewire, real, tmp_path):
    file, sysroot = real("s390x-stacks.twr"), sysroot_of("s390x")
    tracewire("export", file, "--sysroot", sysroot, "--to", "twr", "--resolved", "-o", "out")
    assert (tmp_path / "out").stat().st_size < 50 * tracewire.info(file)["records"] + 4096
    assert tracewire.info("out")["targets"][0]["images"] == []


def test_an_ftrace_stack_joins_its_event_and_still_counts(tracewire, corpus):
    file = corpus / "ftrace/s390x-instances.dat"
    stacked = [event for event in tracewire.jsonl("report", file) if "stack" in event]
    assert len(stacked) == 2 and all(event["event"] != "ftrace:kernel_stack" for event in stacked)
    assert all(frame["kernel"] and frame["function"] for frame in stacked[0]["stack"][:3])
    assert tracewire.info(file)["records"] == 1694
