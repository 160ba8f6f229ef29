"""--kallsyms and --vmlinux name nothing that the recording shows them to be wrong about."""

import pytest

from perf_file import (PID, TRACEPOINT, kernel_map, samples, simpleperf_record, tracing_data,
                       write_perf_data)
from scenario import Machine, describe_event, message, save
from stack_oracle import tool

TEXT, SIZE, MODULES, PAGE = 0xFFFFFFFF81000000, 0x4000, 0xFFFFFFFFC0000000, 0x1000
CALL = "site:q", '"%ps", (void *)REC->site'
FORMAT, LAYOUT = describe_event("call", 30, *CALL)
SITES = [TEXT + 0x2010, MODULES + 0x10, MODULES + 2 * PAGE + 0x10]
NAMES = ["second", "disk_read", "net_send"]
KERNEL_MAP = kernel_map("[kernel.kallsyms]_text", TEXT, SIZE, TEXT)
MODULE_MAPS = [kernel_map("/lib/modules/my-disk.ko.xz", MODULES, 2 * PAGE),
               kernel_map("[net]", MODULES + 2 * PAGE, 2 * PAGE)]


def kallsyms(text=TEXT, size=SIZE, disk=MODULES, net=MODULES + 2 * PAGE):
    lines = [f"{text:x} T _text", f"{text + size // 4:x} T first", f"{text + size // 2:x} T second",
             f"{text + size:x} T _etext", f"{disk - 8 * PAGE:x} d disk_table\t[my_disk]",
             f"{disk:x} t disk_read\t[my_disk]", f"{net:x} t net_send\t[net]" if net else ""]
    return "\n".join(lines) + "\n"


def signed(address):
    return address - 2**64


def board(name, *files):
    machine = Machine(name, events={"test:call": CALL})
    machine.messages += [message(text.encode(), kernel_file={"kind": kind}) for kind, text in files]
    for time, site in enumerate(SITES):
        machine.event(time, 0, "test:call", signed(site))
    return machine


def write_perf(folder, maps):
    events = samples(SITES, lambda site: LAYOUT.pack(0, 30, 0, PID, signed(site))[4:])
    formats = simpleperf_record(32777, tracing_data("test", FORMAT))
    write_perf_data(folder / "events.data", [formats, *maps, *events], TRACEPOINT, 30)
    write_perf_data(folder / "samples.data", [*maps, *samples(SITES)])


def texts(tracewire, *arguments):
    return [None if each["text"].startswith("0x") else each["text"].split()[0]
            for each in tracewire.jsonl("report", *arguments)]


def functions(tracewire, *arguments):
    return [each.get("function") for each in tracewire.jsonl("report", *arguments)]


OTHER_BOOTS = {
    "the same": (kallsyms(), NAMES),
    "the kernel moved": (kallsyms(text=TEXT + PAGE), [None] * 3),
    "another build": (kallsyms(size=2 * SIZE), [None] * 3),
    "modules swapped": (kallsyms(disk=MODULES + 2 * PAGE, net=MODULES), ["second", None, None]),
    "a module moved": (kallsyms(net=MODULES + PAGE), ["second", "disk_read", None]),
}


@pytest.mark.parametrize("boot", OTHER_BOOTS)
def test_a_recording_s_own_symbols_stand(tracewire, tmp_path, boot):
    save(tmp_path / "trace.twr", board("board", ("KALLSYMS", kallsyms())))
    (tmp_path / "symbols").write_text(OTHER_BOOTS[boot][0])
    assert texts(tracewire, "--kallsyms", "symbols") == NAMES
    warned = "symbols is not used" in tracewire("report", "--kallsyms", "symbols").stderr
    assert warned == (boot != "the same")


def test_given_symbols_may_add_to_a_recording_s(tracewire, tmp_path):
    save(tmp_path / "trace.twr", board("board", ("KALLSYMS", kallsyms(net=0))))
    (tmp_path / "symbols").write_text(kallsyms())
    assert texts(tracewire, "--kallsyms", "symbols") == NAMES


def test_hidden_symbols_replace_none(tracewire, tmp_path):
    save(tmp_path / "trace.twr", board("board", ("KALLSYMS", kallsyms())))
    (tmp_path / "symbols").write_text("0000000000000000 T _text\n")
    assert texts(tracewire, "--kallsyms", "symbols") == NAMES


def test_each_target_is_judged_alone(tracewire, tmp_path):
    save(tmp_path / "trace.twr", board("bare"),
         board("other", ("KALLSYMS", kallsyms().replace("second", "its_own"))))
    (tmp_path / "symbols").write_text(kallsyms())
    for target, name in (("bare", "second"), ("other", "its_own")):
        assert texts(tracewire, "--kallsyms", "symbols", "-t", target)[0] == name


@pytest.mark.parametrize("boot", OTHER_BOOTS)
def test_perf_s_maps_decide_in_stacks_and_in_event_text(tracewire, tmp_path, boot):
    symbols, expected = OTHER_BOOTS[boot]
    write_perf(tmp_path, [KERNEL_MAP, *MODULE_MAPS])
    (tmp_path / "symbols").write_text(symbols)
    assert functions(tracewire, "samples.data", "--kallsyms", "symbols") == expected
    assert texts(tracewire, "events.data", "--kallsyms", "symbols") == expected
    report = tracewire("report", "samples.data", "--kallsyms", "symbols")
    assert report.stderr.count("symbols is not used") == (boot != "the same")


def test_a_symbol_does_not_reach_into_a_module_that_the_list_lacks(tracewire, tmp_path):
    write_perf(tmp_path, [KERNEL_MAP, *MODULE_MAPS])
    (tmp_path / "symbols").write_text(kallsyms(net=0))
    assert functions(tracewire, "samples.data", "--kallsyms", "symbols") == [*NAMES[:2], None]


@pytest.mark.parametrize("kernel", [
    kernel_map("[kernel.kallsyms]_text", TEXT, MODULES - TEXT, TEXT),
    kernel_map("[kernel.kallsyms]_text", 0, MODULES - 1, TEXT),
    kernel_map("[kernel.kallsyms]_text", TEXT, 2**64 - 1 - TEXT)], ids=["4.x", "3.x", "simpleperf"])
def test_a_map_that_runs_on_still_tells_the_boot(tracewire, tmp_path, kernel):
    write_perf(tmp_path, [kernel, *MODULE_MAPS])
    for symbols, expected in (OTHER_BOOTS["the same"], OTHER_BOOTS["the kernel moved"]):
        (tmp_path / "symbols").write_text(symbols)
        assert functions(tracewire, "samples.data", "--kallsyms", "symbols") == expected


@pytest.mark.parametrize("boot", [boot for boot in OTHER_BOOTS if boot != "another build"])
def test_an_earlier_boot_s_buffer_takes_only_that_boot_s_symbols(tracewire, tmp_path, boot):
    info = f"{TEXT:x}\t[kernel]\n{MODULES:x}\tmy_disk\n{MODULES + 2 * PAGE:x}\tnet\n"
    save(tmp_path / "trace.twr", board("board", ("LAST_BOOT_INFO", info)))
    (tmp_path / "symbols").write_text(OTHER_BOOTS[boot][0])
    assert texts(tracewire, "--kallsyms", "symbols") == OTHER_BOOTS[boot][1]


def named_by_vmlinux(tracewire, folder, build_id="11" * 20, size=SIZE):
    (folder / "kernel.s").write_text(
        ".globl _text\n_text: .skip 0x2000\n.type second,@function\nsecond: .skip 0x1000\n"
        f".size second,0x1000\n.skip {size - 0x3000}\n_etext: nop\n")
    tool("gcc", "-nostdlib", "-static", f"-Wl,-e,_text,--build-id=0x{build_id}",
         folder / "kernel.s", "-o", folder / "vmlinux")
    options = ["--kallsyms", "symbols"] if (folder / "symbols").exists() else []
    return functions(tracewire, "samples.data", "--vmlinux", "vmlinux", *options)[0]


def test_a_build_id_in_the_kernel_s_map_checks_a_vmlinux(tracewire, tmp_path):
    write_perf(tmp_path, [kernel_map("[kernel.kallsyms]_text", TEXT, SIZE, TEXT, b"\x11" * 20)])
    assert named_by_vmlinux(tracewire, tmp_path) == "second"
    assert named_by_vmlinux(tracewire, tmp_path, build_id="22" * 20) is None


def test_without_a_build_id_the_kernel_s_size_checks_a_vmlinux(tracewire, tmp_path):
    write_perf(tmp_path, [KERNEL_MAP])
    assert named_by_vmlinux(tracewire, tmp_path) == "second"
    assert named_by_vmlinux(tracewire, tmp_path, size=2 * SIZE) is None


def test_another_boot_s_symbols_do_not_move_a_vmlinux(tracewire, tmp_path):
    write_perf(tmp_path, [kernel_map("[kernel.kallsyms]_text", TEXT, SIZE, TEXT, b"\x11" * 20)])
    (tmp_path / "symbols").write_text(kallsyms(text=TEXT + PAGE))
    assert named_by_vmlinux(tracewire, tmp_path) == "second"
