"""Probes by source. tests/programs/probed.c prints the values that each probe should record."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import BOARDS, FULL_SMALL_BOARDS, ROOT, Spec, full, on
from stack_oracle import tool

SOURCE = (ROOT / "tests/programs/probed.c").read_text().splitlines()
# sys/sdt.h is the same for all architectures, and Debian installs it for one.
SDT_HEADER = [f"-idirafter{path.parents[1]}" for path in
              Path("/usr/include").glob("*/sys/sdt.h")]
OLDEST_KERNEL = full(Spec(kernel="5.10"))
MANY_GUESTS = ("qemu-s390x", *map(full, BOARDS[:3]), *FULL_SMALL_BOARDS, OLDEST_KERNEL)
BOTH_COMPILERS = pytest.mark.parametrize("compiler", ["gcc", "clang"])


def line_of(mark):
    [number] = [at + 1 for at, text in enumerate(SOURCE) if f"/* at {mark} */" in text]
    return f"probed.c:{number}"


PROBES = [
    "uprobe:{}:handle length method request->id request->offset request->path request->peer->port"
    " request->via.host cell=request->grid[1][2] request->kind request->level"
    " request->first_byte request->colour $arg2",
    "uretprobe:{}:handle $retval",
    "uprobe:{}:many a b c d e f g h i j",
    "uretprobe:{}:many $retval",
    "uprobe:{}:words " + " ".join(f"$arg{number}" for number in range(1, 11)),
    "uprobe:{}:by_value pair.left pair.right value=large.values[3] last",
    "uprobe:{}:escapes count",
    f"uprobe:{{}}:{line_of('filled')}/name=filled/ local",
    f"uprobe:{{}}:{line_of('loop')}/name=loop/ index total",
    "uprobe:{}:scale amount factor",
    f"uprobe:{{}}:{line_of('scaled')}/name=scaled/ scaled",
    "uprobe:{}:cloned varying $arg3",
    "uprobe:{}:step_* size",
    f"uprobe:{{}}:{line_of('forgets')}/name=forgets/ used",
    "usdt:{}:shop:sale $arg1 $arg2 $arg3 $arg4 path=$arg5:string",
    "usdt:{}:closed",
]
# On arm or s390x clang 14 gives these parameters no place, as if they were unused.
CLANG_PROBES = [probe.replace(" c d e f g h i ", " c=$arg3 d e=$arg6 f g=$arg8 h i=$arg10 ")
                .replace("pair.", "$arg1.") for probe in PROBES]


def build(guest, *flags, compiler="gcc"):
    """The guest gets it stripped."""
    mode = ["-marm"] if guest.board.toolchain.startswith("arm-") else []
    return guest.build("probed.c", *SDT_HEADER, *mode, *flags, compiler=compiler, strip=True)


def printed(output):
    hits = defaultdict(list)
    for name, *values in map(str.split, output.splitlines()):
        hits[name].append(dict(value.split("=") for value in values))
    return hits


def recorded(tracewire):
    hits = defaultdict(list)
    for event in tracewire.jsonl("report"):
        hits[event["event"].split(":")[1]].append(
            {name: str(value) for name, value in event["fields"].items()
             if not name.startswith("__probe")})
    return hits


def record(guest, tracewire, program, probes, *options, **expectations):
    events = [word for probe in probes for word in ("-e", probe.format(program))]
    return tracewire("record", *guest.target, *options, *events, "--", program, 5, **expectations)


def check_all_values(guest, tracewire, compiler, *flags):
    result = record(guest, tracewire, build(guest, *flags, compiler=compiler),
                    CLANG_PROBES if compiler == "clang" else PROBES, "--sysroot", guest.sysroot)
    expected = printed(result.stdout)
    assert len(expected) == len(PROBES) + 1
    assert recorded(tracewire) == expected, result.stderr


@on(*BOARDS, OLDEST_KERNEL)
@BOTH_COMPILERS
def test_values_are_those_that_the_program_prints(guest, tracewire, compiler):
    check_all_values(guest, tracewire, compiler)


@pytest.mark.full
@on(*BOARDS)
@BOTH_COMPILERS
@pytest.mark.parametrize("flags", ["-O0", "-Os", "-gdwarf-4 -no-pie"])
def test_values_in_other_builds(guest, tracewire, compiler, flags):
    check_all_values(guest, tracewire, compiler, *flags.split())


@on(*FULL_SMALL_BOARDS, full("qemu-riscv64"))
@BOTH_COMPILERS
def test_other_boards_refuse_only_what_the_compiler_left_out(guest, tracewire, compiler):
    if (guest.board.name, compiler) == ("qemu-riscv64", "clang"):
        pytest.skip("clang 14 cannot compile sys/sdt.h for riscv64")
    program = build(guest, compiler=compiler)
    probes = CLANG_PROBES if compiler == "clang" else PROBES
    # A part of each probe that lacks a value, and its event.
    lacking = {("qemu-i386", "gcc"): {":sale": "shop_sale"},
               ("qemu-mips", "clang"): {":cloned": "cloned"},
               ("qemu-mipsel", "clang"): {":cloned": "cloned"},
               ("qemu-riscv64", "gcc"): {"=loop": "loop", "=scaled": "scaled"},
               }.get((guest.board.name, compiler), {})
    whole = [probe for probe in probes if not any(part in probe for part in lacking)]
    options = "--sysroot", guest.sysroot
    for probe in set(probes) - set(whole):
        said = record(guest, tracewire, program, [probe], *options, status=None).stderr
        assert re.search("optimised out here|of which the note names one", said)
    result = record(guest, tracewire, program, whole, *options)
    expected = {name: hits for name, hits in printed(result.stdout).items()
                if name not in lacking.values()}
    assert recorded(tracewire) == expected, result.stderr


@on(*MANY_GUESTS, full("qemu-riscv64"))
def test_arguments_by_number_need_no_debug_information(guest, tracewire):
    program = build(guest, "-rdynamic")
    numbers = " ".join(f"$arg{number}:s64" for number in range(1, 10))
    result = record(guest, tracewire, program, [f"uprobe:{{}}:words {numbers} $arg10:string",
                                                "uretprobe:{}:handle $retval:s32"])
    expected = printed(result.stdout)
    assert recorded(tracewire) == {name: expected[name] for name in ("words", "handle__return")}
    assert "shop_sale" not in expected


@on("qemu-s390x")
def test_a_static_probe_records_all_its_arguments_and_is_put_back(guest, tracewire):
    program = build(guest)
    before = guest.state()
    expected = printed(record(guest, tracewire, program, ["usdt:{}:shop:*"]).stdout)
    hits = recorded(tracewire)
    assert all(hit.pop("arg5") for hit in hits["shop_sale"])
    assert all(hit.pop("path") for hit in expected["shop_sale"])
    assert hits == {name: expected[name] for name in ("shop_sale", "shop_closed")}
    assert guest.state() == before and "shop_sale" not in guest.run(program).stdout


@on("qemu-s390x")
def test_fields_in_two_parts_print_and_filter_as_one(guest, tracewire):
    program = build(guest)
    result = record(guest, tracewire, program, ["uprobe:{}:handle request->level"],
                    "--sysroot", guest.sysroot)
    levels = [hit["level"] for hit in printed(result.stdout)["handle"]]
    assert re.findall(r" level=(\S+)$", tracewire("report").stdout, re.M) == levels
    assert [str(event["fields"]["level"]) for event in
            tracewire.jsonl("report", "--filter", "level < 0")] == levels[::2]


@on("qemu-s390x")
@pytest.mark.parametrize("probe, status, message", [
    (f"uprobe:{{}}:{line_of('forgets')} forgotten", 1, "optimised out here; .* are used$"),
    ("uprobe:{}:handle lenght", 1, "no variable lenght here; .* are request, length, method$"),
    ("uprobe:{}:handle request->name", 1, "has no member name; it has id, offset, path"),
    ("uprobe:{}:handle request->via", 1, "name one of its members: port, host"),
    ("uprobe:{}:handle request->grid[2][0]", 1, "has only 2 elements"),
    ("uprobe:{}:handle $arg4", 1, "past the function's last parameter"),
    ("uprobe:{}:handle $retval", 2, "belongs to a kretprobe or a uretprobe"),
    ("uprobe:{}:handle length+1", 2, r"cannot read 'length\+1'"),
    ("uprobe:{}:many ratio", 1, "floating-point"),
    ("uprobe:{}:handel", 1, "did you mean handle"),
    ("uprobe:{}:probed.c:3", 1, "no statement starts on line 3 .* nearest is on"),
    ("uprobe:{}:other.c:3", 1, "from a file named other.c"),
    ("uretprobe:{}:scale", 1, "inlined, and has no return"),
    ("usdt:{}:shop:sales", 1, "did you mean shop:sale"),
])
def test_a_refusal_leads_somewhere(guest, tracewire, probe, status, message):
    result = record(guest, tracewire, build(guest), [probe], "--sysroot", guest.sysroot,
                    status=status)
    assert re.search(message, result.stderr, re.M), result.stderr


@on("qemu-s390x")
def test_whatever_is_listed_can_be_recorded(guest, tracewire):
    program = build(guest)
    options = *guest.target, "--sysroot", guest.sysroot
    listing = tracewire("list", *options, "--fields", f"uprobe:{program}:s*", f"usdt:{program}",
                        f"uprobe:{program}:{line_of('loop')}").stdout
    # Of a structure, only members can be recorded.
    offers = {probe: re.findall(r"^ +(\S+) +(?!struct \w+$)\S", values, re.M)
              for probe, values in re.findall(r"^(\S+).*\n((?: .*\n)*)", listing, re.M)}
    assert offers[f"uprobe:{program}:scale"] == ["amount", "factor"]
    assert re.search(r":scale +function at probed.c:\d+, 3 places, inlined", listing)
    assert {"index", "total"} <= set(offers[f"uprobe:{program}:{line_of('loop')}"])
    assert offers[f"usdt:{program}:shop:sale"][:5] == [f"$arg{n}" for n in range(1, 6)]

    record(guest, tracewire, program, [" ".join([probe, *values]) for probe, values in
                                       offers.items()], "--sysroot", guest.sysroot)
    assert len(recorded(tracewire)) == len(offers)


@on(*MANY_GUESTS)
def test_probes_are_counted(guest, tracewire):
    program = build(guest)
    before = guest.state()
    events = (f"uprobe:{program}:scale,uprobe:{program}:step_*,usdt:{program}:sale,"
              f"{{page-faults,uprobe:{program}:{line_of('loop')}/name=loop/}},kprobe:do_exit")
    result = tracewire("stat", *guest.target, "--sysroot", guest.sysroot, "--format", "jsonl",
                       "-e", events, "--", program, 5)
    counts = {row["event"].removeprefix("uprobe:"): row["value"]
              for row in map(json.loads, result.stdout.splitlines())}
    expected = printed(result.stderr)
    for name in ("scale", "step_read", "step_write", "shop_sale", "loop"):
        assert counts[name] == len(expected[name]) > 0
    assert counts["kprobe:do_exit"] == 1 and guest.state() == before


@on("qemu-s390x", full("qemu-x86_64"), full("qemu-arm64"))
def test_variables_in_the_c_library(guest, tracewire):
    tracewire("record", *guest.target, "--sysroot", guest.sysroot,
              "-e", "uprobe:libc:getaddrinfo name hints->ai_protocol",
              "--", "/usr/bin/ping", "-6", "-c", "1", "::1")
    assert recorded(tracewire)["getaddrinfo"][0] == {"name": "::1", "ai_protocol": "17"}


def read_in_steps(guest, tracewire, *options):
    """Reads of 4321 bytes, of which the last gets 1358."""
    guest.run("head -c 10000 /dev/zero >/tmp/stepped")
    return tracewire("record", *guest.target, *options, "--",
                     "dd", "if=/tmp/stepped", "of=/dev/null", "bs=4321", "count=3")


@on(*MANY_GUESTS)
def test_kernel_arguments_by_number(guest, tracewire):
    read_in_steps(guest, tracewire, "-e", "kprobe:vfs_read $arg3:u32",
                  "-e", "kretprobe:vfs_read $retval:s32")
    hits = recorded(tracewire)
    assert [hit["arg3"] for hit in hits["vfs_read"][-3:]] == ["4321"] * 3
    assert [hit["retval"] for hit in hits["vfs_read__return"][-3:]] == ["4321", "4321", "1358"]


def kernel_functions(guest):
    return re.findall(r"^(\w+) [tT] (\S+)$", guest.run("cat /proc/kallsyms").stdout, re.M)


@pytest.mark.full
@on("qemu-s390x", "qemu-x86_64")
def test_kernel_clones_and_namesakes(guest, tracewire):
    addresses = defaultdict(list)
    for address, name in kernel_functions(guest):
        addresses[name].append(int(address, 16))
    assert "finish_task_switch" not in addresses and "finish_task_switch.isra.0" in addresses
    tracewire("record", *guest.target, "-e", "kprobe:finish_task_switch", "--", "sleep", 0.01)
    assert recorded(tracewire)["finish_task_switch"]

    refusal = tracewire("record", *guest.target, "-e", "kprobe:m_show", "-d", 0.1, status=1).stderr
    candidates = re.findall(r"(0x\w+) \(in vmlinux", refusal)
    assert sorted(int(address, 16) for address in candidates) == sorted(addresses["m_show"])
    for probe in ("kprobe:[m]_show", ",".join(f"kprobe:{address}" for address in candidates)):
        mounts = tracewire("record", *guest.target, "-e", probe, "--", "cat", "/proc/mounts").stdout
        assert sum(map(len, recorded(tracewire).values())) == len(mounts.splitlines())


@on("qemu-s390x")
def test_a_glob_goes_on_without_what_the_kernel_forbids(guest, tracewire):
    before = guest.state()
    result = tracewire("record", *guest.target, "-e", "kprobe:do_ex[it]*", "--", "true")
    assert re.search("going on without one place: cannot probe do_ext_irq", result.stderr)
    # A loss may be among them, since a probe does not fire within another.
    assert "kprobe:do_exit" in {record.get("event") for record in tracewire.jsonl("report")}
    assert guest.state() == before


@pytest.mark.full
@on("qemu-s390x")
def test_kernel_variables_lines_and_inlined_functions(guest, tracewire):
    vmlinux = guest.kernel.vmlinux()
    [start] = re.findall(r"^(\w+) T vfs_read$", tool("nm", vmlinux), re.M)
    opening = int(tool("addr2line", "-e", vmlinux, start).split(":")[1])
    lines = re.findall(r"^kprobe:read_write.c:(\d+)", tracewire(
        "list", *guest.target, "--vmlinux", vmlinux, "kprobe:fs/read_write.c").stdout, re.M)
    first_check = min(line for line in map(int, lines) if line > opening + 1)

    name = "name=file->f_path.dentry->d_name.name:string"
    read_in_steps(guest, tracewire, "--vmlinux", vmlinux,
                  "-e", f"kprobe:vfs_read count *pos {name}",
                  "-e", f"kprobe:fs/read_write.c:{first_check}/name=line/ count {name}",
                  "-e", "kprobe:add_rchar amt", "-e", "kretprobe:vfs_read $retval")
    hits = {name: each[-3:] for name, each in recorded(tracewire).items()}
    assert hits == {
        "vfs_read": [{"count": "4321", "pos": at, "name": "stepped"}
                     for at in ("0", "4321", "8642")],
        "line": [{"count": "4321", "name": "stepped"}] * 3,
        "add_rchar": [{"amt": size} for size in ("4321", "4321", "1358")],
        "vfs_read__return": [{"retval": size} for size in ("4321", "4321", "1358")]}
