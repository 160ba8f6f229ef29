"""Each mistake gives one message that names its cause, and changes nothing on either side."""

import pytest

from harness import KEY_FILE, Spec, free_ports, on


def refused(guest, tracewire, *arguments):
    """Returns the message, after checking that the target and an earlier recording are intact."""
    earlier = tracewire.folder / "trace.twr"
    earlier.write_text("an earlier recording")
    before = guest.state()
    result = tracewire("record", *arguments, "--", "touch", "/tmp/ran", status=None)
    assert result.returncode in (1, 2)
    assert result.stdout == ""
    assert result.stderr.count("tracewire: ") == 1, result.stderr
    assert guest.state() == before
    guest.run("! test -e /tmp/ran")
    assert earlier.read_text() == "an earlier recording"
    assert not list(tracewire.folder.glob("trace.twr?*"))
    return result.stderr


def test_wrong_key(guest, tracewire):
    tracewire("keygen", "other.key")
    message = refused(guest, tracewire, "-t", guest.url, "--key-file", "other.key", "-e", "sched")
    assert "key" in message and "127.0.0.1" in message


@pytest.mark.parametrize("options, words", [
    (["-e", "sched,sched_swich"], ["sched_swich", "sched_switch"]),
    (["-e", "sched_waking", "-e", "kprobe:no_such_function"], ["no_such_function"]),
    (["-e", "sched_waking", "-e", "sched_switch", "--filter", "prev_pod == 1"], ["prev_pod"]),
    (["-e", "sched_switch", "--filter", "prev_pid =="], ["filter", "prev_pid =="]),
    (["-e", "marker", "--function", "no_such_function"], ["no_such_function"]),
], ids=["event", "probe", "filter field", "filter syntax", "function"])
@on(Spec(), "qemu-s390x", Spec(kernel="5.10"))
def test_bad_request(guest, tracewire, options, words):
    message = refused(guest, tracewire, *guest.target, *options)
    assert all(word in message for word in words), message


def test_missing_counter(guest, tracewire):
    """The emulated x86 has no PMU."""
    assert "cycles" in refused(guest, tracewire, *guest.target, "-e", "sched", "-e", "cycles")


@pytest.mark.full
@on("qemu-x86_64-retaddr")
def test_missing_kernel_option(guest, tracewire):
    message = refused(guest, tracewire, *guest.target, "-e", "sched", "-e", "kprobe:vfs_read")
    assert "CONFIG_KPROBE_EVENTS" in message


@pytest.mark.parametrize("event, remedy", [("sched_switch", "root"),
                                           ("cpu-clock", "perf_event_paranoid")])
def test_no_permission(guest, tracewire, event, remedy):
    agent = guest.start(f"cp {KEY_FILE} /tmp/user.key; chown user /tmp/user.key; exec su user -c "
                        "'exec tracewire-agent --listen tcp://:4824 --key-file /tmp/user.key'")
    guest.wait_for_port(4824, agent)
    message = refused(guest, tracewire, "-t", f"tcp://127.0.0.1:{guest.ports[4824]}", "--key-file",
                      guest.key_file, "-a", "-e", event)
    agent.signal()
    assert agent.wait().returncode == 0
    assert remedy in message


@pytest.mark.parametrize("place", ["no machine", "no agent"])
def test_unreachable_target(guest, tracewire, place):
    port = free_ports(1)[0] if place == "no machine" else guest.ports[4825]
    message = refused(guest, tracewire, "-t", f"tcp://127.0.0.1:{port}", "--key-file",
                      guest.key_file, "-e", "sched")
    assert f"127.0.0.1:{port}" in message and "agent" in message
