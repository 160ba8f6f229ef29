"""Reading trace.dat files: real ones against the kernel's text, and made ones of every shape."""

import gzip
import itertools
import re
import resource
import subprocess
import sys
import tarfile

import pytest

from tracedat import CPU_STATS, DATE, OFFSET, TSC, TraceDat, ticks

COUNTS = {"x86_64-events": 41534, "arm-events": 55988, "s390x-events": 147606,
          "x86_64-graph": 1997, "arm-graph": 1375, "s390x-graph": 2195, "x86_64-retaddr": 18486,
          "arm64-sparse128": 765, "s390x-lost": 456, "s390x-lost-v6": 456, "s390x-gaps": 7}


def events_of(tracewire, *arguments, **options):
    return [(record["time"], record["cpu"], record["text"])
            for record in tracewire.jsonl("report", *arguments, **options)
            if record["type"] == "event"]


def expected(*cpus):
    return sorted((time, cpu, f"value={value} at ticker")
                  for cpu, events in cpus for time, value in events)


def count_of(tracewire, path):
    return sum(cpu["events"] for cpu in tracewire.info(path)["targets"][0]["cpus"])


def test_corpus_files_have_their_stated_counts(tracewire, corpus):
    rows = [line.split("\t") for line in (corpus / "public/MANIFEST.tsv").read_text().splitlines()]
    stated = {corpus / "public" / name: count for name, count, *_ in rows if name.endswith(".dat")}
    stated.update({corpus / f"ftrace/{name}.dat": count for name, count in COUNTS.items()})
    for path, count in stated.items():
        found = count_of(tracewire, path)
        assert found > 0 if count == "peer fails" else found == int(count), path


def test_instances_probes_and_kernel_stacks(tracewire, corpus):
    records = tracewire.jsonl("report", corpus / "ftrace/s390x-instances.dat")
    probes = [record for record in records if "stack" in record]
    assert len(records) + len(probes) == 1694
    assert probes[0]["text"] == '(do_sys_openat2+0x0/0xe0) path="/proc/version" dfd=-100'
    assert probes[0]["stack"][0]["function"] == "do_sys_openat2"


@pytest.mark.parametrize("name", ["x86_64-events", "arm-events", "s390x-events", "arm64-sparse128",
                                  "s390x-lost", "s390x-lost-v6", "s390x-gaps"])
def test_text_is_the_kernels(tracewire, corpus, name):
    report = tracewire("report", "--format", "jsonl", corpus / f"ftrace/{name}.dat").stdout
    kernel = corpus / f"ftrace/{name.removesuffix('-v6')}.kernel.txt.gz"
    result = subprocess.run([sys.executable, corpus.parent / "tools/compare-with-kernel", kernel],
                            input=report, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout


def test_system_call_lines_are_the_kernels(tracewire, corpus):
    def calls(text):
        return sorted(line[line.index("["):] for line in text.splitlines() if ": sys_open" in line)

    kernel = gzip.decompress((corpus / "ftrace/s390x-events.kernel.txt.gz").read_bytes()).decode()
    report = tracewire("report", corpus / "ftrace/s390x-events.dat").stdout
    assert calls(report) == calls(kernel) != []


class Collection(TraceDat):
    """One event of zeros for each of some real formats."""

    def __init__(self, formats, long):
        super().__init__({"": [(0, [(1 + n, n) for n in range(len(formats))])]}, long=long,
                         events_per_page=1)
        self.formats = formats

    def parts(self):
        parts = super().parts()
        parts[1] = self.pack("I", 0)
        parts[2] = self.pack("I", len(self.formats))
        for number, (system, text) in enumerate(self.formats, 1):
            name, _, rest = text.split("\n", 2)
            parts[2] += (system.encode() + b"\0" + self.pack("I", 1)
                         + self.sized("Q", f"{name}\nID: {number}\n{rest}"))
        return parts

    def page(self, events):
        number = events[0][0]
        body = self.entry(0, 0) + self.pack("IHHi", 4004, number, 0, number) + bytes(3992)
        return (self.pack("QL", number, len(body)) + body).ljust(self.page_size, b"\0")


def test_every_archived_format_prints(tracewire, corpus, tmp_path):
    total = 0
    for archive in sorted(corpus.glob("public/formats-*.tar.gz")):
        with tarfile.open(archive) as tar:
            formats = [(member.name.split("/")[-3], tar.extractfile(member).read().decode())
                       for member in tar if member.name.endswith("/format")]
        path = Collection(formats, 4 if "arm32" in archive.name else 8).write(tmp_path / "all.dat")
        records = tracewire.jsonl("report", path)
        assert len(records) == len(formats)
        for record, (system, text) in zip(records, formats):
            assert record["event"] == f"{system}:{text.split()[1]}"
            names = re.findall(r"(\w+)(?:\[.*\])?;\toffset", text)
            assert all(name in record["fields"] for name in names if not name.startswith("common_"))
        total += len(formats)
    assert total == 4519


@pytest.mark.parametrize("version, compression", [(6, "none"), (7, "none"), (7, "zlib")])
def test_every_shape_gives_the_same_report(tracewire, tmp_path, version, compression):
    cpus = [ticks(0, 50), ticks(2, 45, step=200_000_000)]
    for order, long, page_size in itertools.product("<>", (4, 8), (4096, 16384, 65536)):
        path = TraceDat({"": cpus[:1], "second": cpus[1:]}, version, order, long, page_size,
                        compression, size_includes_count=long == 8).write(tmp_path / "shape.dat")
        assert events_of(tracewire, path) == expected(*cpus)
    target = tracewire.info(path)["targets"][0]
    assert (target["arch"], target["kernel"], target["byte_order"]) == ("riscv64", "6.12.0", "big")


def test_one_cpu_of_128_has_data(tracewire, tmp_path):
    path = TraceDat({"": [ticks(100, 5)]}, cpus=128).write(tmp_path / "sparse.dat")
    table = tracewire.info(path)["targets"][0]["cpus"]
    assert [cpu["events"] for cpu in table] == [5 * (cpu == 100) for cpu in range(128)]
    assert events_of(tracewire, path, "--cpu", "128") == []


@pytest.mark.parametrize("cpus", [(1, 1), (1, 4_000_000_000)])
def test_a_repeated_or_huge_cpu_is_an_error(tracewire, tmp_path, cpus):
    path = TraceDat({"": [ticks(cpu, 5) for cpu in cpus]}).write(tmp_path / "bad.dat")
    assert "table of CPUs" in tracewire("report", path, status=1).stderr


def test_512_cpus_need_few_descriptors(tracewire, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    cpus = [ticks(cpu, 30) for cpu in range(512)]
    path = TraceDat({"": cpus}, cpus=512, compression="zlib").write(tmp_path / "wide.dat")
    tracewire("export", path, "--to", "trace.dat", "-o", "again.dat", preexec_fn=limit)
    assert events_of(tracewire, "again.dat", preexec_fn=limit) == expected(*cpus)


@pytest.mark.parametrize("version", [6, 7])
def test_pages_past_4_gib(tracewire, tmp_path, version):
    path = TraceDat({"": [ticks(1, 30)]}, version, ">", 4, gap=5 << 30).write(tmp_path / "far.dat")
    assert events_of(tracewire, path) == expected(ticks(1, 30))
    path.unlink()


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_a_time_range_finds_the_same_events_as_a_full_pass(tracewire, tmp_path, compression):
    cpus = [ticks(0, 4000), ticks(1, 900, step=3_000_000), ticks(3, 5)]
    path = TraceDat({"": cpus}, compression=compression).write(tmp_path / "long.dat")
    for start, end in [(5.0, 5.01), (6.2345, 6.5), (7.69, 7.71), (8.99, 20), (30, 31)]:
        wanted = [event for event in expected(*cpus) if start <= event[0] / 1e9 <= end + 5e-7]
        assert events_of(tracewire, path, "--time", f"{start},{end}") == wanted


def times_with(tracewire, tmp_path, change):
    file = TraceDat({"": [ticks(0, 3, step=10**9)]}, order=">")
    change(file)
    return [time for time, *_ in events_of(tracewire, file.write(tmp_path / "shifted.dat"))]


def test_options_that_move_time(tracewire, tmp_path):
    second = 10**9

    def times(change):
        return times_with(tracewire, tmp_path, change)

    assert times(lambda file: file.options.append((OFFSET, b"-1000\0"))) == [
        n * second - 1000 for n in (5, 6, 7)]
    assert times(lambda file: file.options.append((TSC, file.pack("IIQ", 1, 1, 0)))) == [
        n * second // 2 for n in (5, 6, 7)]
    assert times(lambda file: file.shift([(5 * second, -100, 1, 0), (7 * second, 300, 1, 0)])) == [
        5 * second - 100, 6 * second + 100, 7 * second + 300]
    assert times(lambda file: file.shift([(second, 7, 3 << 47, 48)], False)) == [
        n * second * 3 // 2 + 7 for n in (5, 6, 7)]


def test_the_date_option_gives_the_time_of_day(tracewire, tmp_path):
    file = TraceDat({"": [ticks(0, 1)]}, options=[(DATE, b"0x%x\0" % (3600 * 10**6))])
    report = tracewire("report", "--wall", file.write(tmp_path / "dated.dat"), env={"TZ": "UTC"})
    assert "01:00:05.000000" in report.stdout


def test_events_that_a_full_buffer_refused_are_losses(tracewire, tmp_path):
    file = TraceDat({"": [ticks(2, 3)]}, 6, options=[(CPU_STATS, b"CPU: 2\ndropped events: 9\n\0")])
    last = tracewire.jsonl("report", file.write(tmp_path / "dropped.dat"))[-1]
    assert (last["type"], last["cpu"], last["count"]) == ("lost", 2, 9)


@pytest.mark.parametrize("name", ["arm-events.dat", "s390x-events-v6.dat",
                                  "ftrace/arm64-sparse128.dat", "ftrace/s390x-instances.dat"])
def test_a_real_file_that_is_cut_off_gives_a_true_part(tracewire, real, tmp_path, name):
    data = real(name).read_bytes()
    whole, found = set(events_of(tracewire, real(name))), []
    for size in [13, 5000, *(len(data) - missing for missing in (20000, 9000, 3000, 9, 150))]:
        (tmp_path / "cut.dat").write_bytes(data[:size])
        assert f"offset {size}" in tracewire("info", "cut.dat", status=1).stderr
        found = events_of(tracewire, "cut.dat", status=1)
        assert set(found) <= whole
    assert len(found) > len(whole) / 2


def test_other_kallsyms_do_not_replace_the_file_s_own(tracewire, tmp_path):
    TraceDat({"": [ticks(0, 1)]}).write(tmp_path / "in.dat")
    (tmp_path / "symbols").write_text("1000 T given\n2000 T end\n")
    assert events_of(tracewire, "in.dat", "--kallsyms", "symbols")[0][2] == "value=0 at ticker"


def test_a_later_version_and_another_compression_are_named(tracewire, tmp_path):
    TraceDat({}, version=8).write(tmp_path / "later.dat")
    assert "version '8'" in tracewire("report", "later.dat", status=1).stderr
    TraceDat({}, compression="lzma").write(tmp_path / "packed.dat")
    assert "'lzma'" in tracewire("report", "packed.dat", status=1).stderr
