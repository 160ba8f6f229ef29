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
from scenario import MS, Machine, save

SAMPLES = {"x86_64": (256, 172), "arm64": (224, 158), "arm": (240, 175), "s390x": (274, 114)}


def perf_script(file, *options):
    return subprocess.run([peer("perf"), "script", "-i", file, *map(str, options)], check=True,
                          capture_output=True, text=True, errors="replace").stdout


def unpack_sysroot(corpus, arch, folder):
    subprocess.run(["tar", "-C", folder, "-xf", corpus / f"perf/{arch}-sysroot.tar.zst"],
                   check=True)
    return folder / arch


def test_public_files_have_their_stated_counts(tracewire, corpus):
    with open(corpus / "public/MANIFEST.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    stated = {row["file"]: int(row["records"]) for row in rows if row["file"].endswith(".data")}
    assert len(stated) > 20
    assert {name: tracewire.info(corpus / "public" / name)["records"] for name in stated} == stated


@pytest.mark.parametrize("arch", SAMPLES)
def test_group_totals_are_the_sums_of_perfs_deltas(tracewire, corpus, arch):
    expected = Counter()
    with gzip.open(corpus / f"perf/{arch}-group.perf-script.txt.gz", "rt") as lines:
        for *_, delta, name in map(str.split, lines):
            expected[name.rstrip(":")] += int(delta)
    samples = tracewire.jsonl("report", corpus / f"perf/{arch}-group.data")
    assert len(samples) == SAMPLES[arch][1]
    assert +Counter(samples[-1]["counters"]) == expected


@pytest.mark.parametrize("name", ["perf/s390x-group.data", "public/pipe-perf6.16-compressed2.data",
                                  "public/pipe-4.14-switch-namespaces.data"])
def test_a_cut_file_gives_what_it_has_and_the_offset(tracewire, corpus, tmp_path, name):
    whole, counts = (corpus / name).read_bytes().split(b"[ perf record: ")[0], []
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


@pytest.mark.parametrize("arch", SAMPLES)
def test_perf_reads_the_exported_stacks(tracewire, corpus, tmp_path, arch):
    file, sysroot = corpus / f"perf/{arch}-chain.data", unpack_sysroot(corpus, arch, tmp_path)
    tracewire("export", file, "--sysroot", sysroot, "--to", "perf.data", "-o", "out")
    ours = tracewire.jsonl("report", file, "--sysroot", sysroot)
    script = perf_script(tmp_path / "out", "--symfs", sysroot, "--no-inline")
    theirs = script.split("cpu-clock:")[1:]
    assert len(theirs) == len(ours) == SAMPLES[arch][0]
    for sample, text in zip(ours, theirs):
        assert (" main+" in text) == any(each.get("function") == "main" for each in sample["stack"])


def test_perf_reads_exported_groups_tracepoints_and_losses(tracewire, corpus, tmp_path):
    def export(name):
        tracewire("export", corpus / name, "--to", "perf.data", "-o", "out")
        return perf_script(tmp_path / "out", "--show-lost-events")

    assert export("perf/s390x-group.data").count("\n") == 126
    text = export("ftrace/s390x-lost.dat")
    assert "comm=rcu_sched pid=17 runtime=1319968 [ns]" in text
    assert "PERF_RECORD_LOST lost 18503" in text
    assert text.count("\n") - text.count("PERF_RECORD_LOST") == 456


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
    ("ftrace/s390x-instances.dat", []),
    ("ftrace/s390x-lost.dat", ["--cpu", "0"]),
    ("ftrace/arm-events.dat", ["-e", "sched", "--time", "+0.2,+0.9"]),
    ("ftrace/arm64-sparse128.dat", ["--cpu", "100"]),
    ("perf/s390x-group.data", ["--time", "+1,"]),
    ("perf/arm-chain.data", []),
    ("public/x86_64-3.8-forkexit.data", ["--time", ",+1"]),
    ("public/x86_64-lost-samples.data", []),
])
@pytest.mark.parametrize("resolved", [[], ["--resolved"]], ids=["cut", "resolved"])
def test_a_twr_export_gives_the_same_report(tracewire, corpus, tmp_path, name, selectors, resolved):
    images = ["--sysroot", unpack_sysroot(corpus, "arm", tmp_path)] if "chain" in name else []
    expected = tracewire.jsonl("report", corpus / name, *selectors, *images)
    tracewire("export", corpus / name, *selectors, *images, "--to", "twr", *resolved, "-o", "out")
    assert expected and tracewire.jsonl("report", "out", *([] if resolved else images)) == expected


def test_a_resolved_export_holds_no_stack_memory(tracewire, corpus, tmp_path):
    file, sysroot = corpus / "perf/s390x-chain.data", unpack_sysroot(corpus, "s390x", tmp_path)
    tracewire("export", file, "--sysroot", sysroot, "--to", "twr", "--resolved", "-o", "out")
    assert (tmp_path / "out").stat().st_size < 50 * SAMPLES["s390x"][0] + 4096
    assert tracewire.info("out")["targets"][0]["images"] == []


def test_an_ftrace_stack_joins_its_event_and_still_counts(tracewire, corpus):
    file = corpus / "ftrace/s390x-instances.dat"
    stacked = [event for event in tracewire.jsonl("report", file) if "stack" in event]
    assert len(stacked) == 2 and all(event["event"] != "ftrace:kernel_stack" for event in stacked)
    assert all(frame["kernel"] and frame["function"] for frame in stacked[0]["stack"][:3])
    assert tracewire.info(file)["records"] == 1694
