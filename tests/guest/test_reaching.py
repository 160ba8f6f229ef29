"""The ways to a target: ssh://, exec:, listen://, plans and boot traces; list and doctor."""

import shlex

import pytest

from harness import DIAL_OUT_ADDRESS, FULL_SMALL_BOARDS, KEY_FILE, Spec, build_agent, full, on
from recording import MARKER_FILE, ended, interrupted, marker_numbers, recording

FILES = "find /tmp /run /dev/shm /var/tmp /root -path '*tracewire*'; grep tracewire /proc/mounts"


def over_ssh(guest):
    build_agent(guest.board.agent or guest.board.name)
    return dict(env={"TRACEWIRE_SSH": f"ssh -F {shlex.quote(str(guest.ssh_config))}"})


@on("qemu-arm64", full("qemu-x86_64"), full(Spec("qemu-s390x", agent="none")),
    *FULL_SMALL_BOARDS, full("qemu-armel"))
def test_ssh_gives_full_stacks_and_leaves_nothing(guest, tracewire):
    program = guest.build("pipeline.c")
    options = over_ssh(guest)
    before = guest.run(FILES, check=False).stdout, guest.state()
    tracewire("record", "-t", "ssh://board", "-g", "--", program, 5, **options)

    stacks = [record for record in tracewire.jsonl("report") if record["type"] == "sample"
              and record["stack"][0].get("function") == "mix"]
    assert stacks
    for record in stacks:
        names = [frame.get("function") for frame in record["stack"]]
        assert names[:4] == ["mix", "checksum_block", "run_round", "main"]
        assert record["stack_end"] == "complete"
    assert (guest.run(FILES, check=False).stdout, guest.state()) == before


@pytest.mark.parametrize("machine", ["ppc", "armv4tl", "armv7b", "i586", "mips64"])
def test_ssh_names_no_board_for_a_machine_that_has_none(tracewire, machine):
    ssh = tracewire.folder / "ssh"
    ssh.write_text(f"#!/bin/sh\necho tracewire: machine {machine}\ncat >/dev/null\n")
    ssh.chmod(0o755)
    result = tracewire("record", "-t", "ssh://board", "-d", 1, env={"TRACEWIRE_SSH": str(ssh)},
                       status=None)
    assert result.returncode and f"no board's agent runs on {machine};" in result.stderr
    assert "--agent" in result.stderr and "BOARD=" not in result.stderr


def test_ssh_passes_arguments_as_typed(guest, tracewire):
    words = ["a  b", "", "it's", '"$HOME" `id` *', "new\nline", "-e", "\\"]
    result = tracewire("record", "-t", "ssh://root@board", "-e", "marker", "--",
                       "printf", "[%s]", *words, **over_ssh(guest))
    assert result.stdout == "".join(f"[{word}]" for word in words)


@on(Spec(packages=("sudo", "tcsh")))
def test_ssh_works_under_a_login_shell_of_the_c_kind(guest, tracewire):
    options = over_ssh(guest)
    guest.run("cp /etc/passwd /tmp/passwd; echo /bin/tcsh >/etc/shells; "
              "sed -i '/^root:/s|[^:]*$|/bin/tcsh|' /etc/passwd")
    try:
        result = tracewire("record", "-t", "ssh://board", "-e", "marker", "--", "sh", "-c",
                           "echo $SHELL", **options)
    finally:
        guest.run("mv /tmp/passwd /etc/passwd; rm /etc/shells")
    assert result.stdout == "/bin/tcsh\n"


@pytest.mark.full
def test_ssh_needs_no_place_that_runs_programs(guest, tracewire):
    options = over_ssh(guest)
    places = "/tmp /dev/shm /run /var/tmp /root /dev"
    each = "for place in {}; do [ ! -d $place ] || {{ {}; }} || exit; done"
    guest.run(each.format(places, "mount -o rbind $place $place && "
                                  "mount -o remount,bind,noexec $place"))
    try:
        result = tracewire("record", "-t", "ssh://board", "-e", "marker", "--",
                           "sh", "-c", "echo marker 7 >$TRACEWIRE_MARKER; grep -c ^tracewire "
                           "/proc/mounts; true", **options)
    finally:
        guest.run(each.format(" ".join(reversed(places.split())), "umount -l $place"))
    assert result.stdout == "0\n"
    assert marker_numbers(tracewire.jsonl("report")) == [7]


@on(Spec(packages=("sudo", "tcsh")))
def test_ssh_uses_sudo_where_it_is_allowed(guest, tracewire):
    options = over_ssh(guest)
    guest.run("""
        sed -i 's|^\\(user:\\)[^:]*\\(:.*:\\)[^:]*\\(:[^:]*\\)$|\\1x\\2/home\\3|' /etc/passwd
        echo "user:$(mkpasswd -m sha256 secret):1::::::" >/etc/shadow
        mkdir -p /home/.ssh /etc/pam.d; cp /root/.ssh/authorized_keys /home/.ssh
        chown -R user /home; chmod 755 /home; chmod u+s /usr/bin/sudo
        printf '%s required pam_permit.so\\n' account session >/etc/pam.d/sudo
        echo 'auth required pam_unix.so' >>/etc/pam.d/sudo
        sysctl kernel.perf_event_paranoid=2""")

    def user(rule, *more, **stdin):
        guest.run(f"printf 'Defaults !fqdn\\nuser ALL=(ALL) {rule}\\n' >/etc/sudoers")
        return tracewire("stat", "-t", "ssh://user@board", "-e", "task-clock:u", "-o", "counts",
                         *more, "--", "id", "-un", **options, **stdin).stdout

    assert user("NOPASSWD: ALL") == "user\n"
    script = "id; echo $HOME >/proc/self/fd/1; echo marker 4 >$TRACEWIRE_MARKER"
    result = tracewire("record", "-t", "ssh://user@board", "-e", "marker,sched_switch,cpu-clock",
                       "--", "sh", "-c", script, **options)
    assert result.stdout == guest.run("su user -c id").stdout + "/home\n"
    records = tracewire.jsonl("report")
    assert marker_numbers(records) == [4]
    assert {"sched:sched_switch", "cpu-clock"} <= {record["event"] for record in records}
    assert user("NOPASSWD: ALL", "--as-root") == "root\n"
    assert user("NOPASSWD: ALL", "--no-sudo") == "user\n"
    assert user("ALL") == "user\n"
    (tracewire.folder / "password").write_text("secret\n")
    with open(tracewire.folder / "password") as password:
        assert user("ALL", "--sudo", "--as-root", stdin=password,
                    start_new_session=True) == "root\n"


def test_exec_reaches_an_installed_agent(guest, tracewire):
    command = f"exec:ssh -F {shlex.quote(str(guest.ssh_config))} board tracewire-agent --stdio"
    with recording(tracewire, "-t", command, "-e", "marker") as process:
        guest.run(f"echo marker 1 >{MARKER_FILE}")
        interrupted(process)
    assert marker_numbers(tracewire.jsonl("report")) == [1]


def test_an_agent_dials_out_until_the_host_listens(guest, tracewire):
    agent = guest.start(f"exec tracewire-agent --connect tcp://{DIAL_OUT_ADDRESS}:4823 "
                        f"--key-file {KEY_FILE}")
    try:
        for number in 1, 2:
            tracewire("record", "-t", f"listen://127.0.0.1:{guest.dial_out_port}", "--key-file",
                      guest.key_file, "-e", "marker", "--",
                      "sh", "-c", f"echo marker {number} >$TRACEWIRE_MARKER")
            assert marker_numbers(tracewire.jsonl("report")) == [number]
    finally:
        agent.signal()
        agent.wait()


@on("qemu-s390x", full("qemu-x86_64"))
def test_a_plan_records_with_no_host(guest, tracewire):
    program = guest.build("pipeline.c")
    tracewire("record", "--plan", guest.shared / "plan", "-e", "sched_switch",
              "-e", "cpu-clock/max-stack=3/", "--", program, 3)
    guest.run("tracewire-agent --plan /shared/plan --output /shared/planned.twr")

    records = tracewire.jsonl("report", guest.shared / "planned.twr", "--sysroot", guest.sysroot)
    assert any(record["event"] == "sched:sched_switch" for record in records)
    assert ["mix", "checksum_block", "run_round"] in [
        [frame.get("function") for frame in record.get("stack", [])] for record in records]


@on("qemu-arm")
def test_extract_takes_an_instance_s_events(guest, tracewire):
    guest.state()
    guest.run("cd /sys/kernel/tracing/instances; mkdir mine; echo marker 5 >mine/trace_marker")
    try:
        tracewire("extract", *guest.target, "--instance", "mine")
    finally:
        guest.run("rmdir /sys/kernel/tracing/instances/mine")
    assert marker_numbers(tracewire.jsonl("report")) == [5]
    assert "mine" in tracewire("extract", *guest.target, "--instance", "mine", status=1).stderr


@pytest.mark.full
def test_printed_parameters_trace_a_boot(boot, tracewire):
    parameters = tracewire("record", "--print-cmdline", "-e", "initcall:*,kprobe:do_one_initcall",
                           "--buffer-size", "2M").stdout.strip()
    guest = boot(Spec(cmdline=parameters))
    tracewire("extract", *guest.target)
    records = tracewire.jsonl("report")
    assert any("func=inet_init" in record["text"] for record in records)
    assert any("do_one_initcall" in record["event"] for record in records)


@on("qemu-s390x")
def test_list(guest, tracewire):
    names = [line.split()[0] for line in tracewire("list", *guest.target).stdout.splitlines()]
    assert {"cpu-clock", "marker", "kmsg", "sched:sched_switch"} <= set(names)
    assert "cycles" not in names
    fields = tracewire("list", *guest.target, "--fields", "SCHED_SWITCH").stdout
    assert fields.startswith("sched:sched_switch ") and "prev_pid" in fields
    assert "sched_switch" in tracewire("list", *guest.target, "sched_swtich", status=1).stderr


@on("qemu-x86_64", "qemu-arm64")
def test_doctor_tells_whether_counters_tick(guest, tracewire):
    lines = tracewire("doctor", *guest.target).stdout.splitlines()
    assert {"yes  uprobes", "yes  DWARF stacks", "yes  kernel symbols"} <= set(lines)
    assert ("yes  hardware counters" in lines) == (guest.spec.board == "qemu-arm64")
    assert any("CONFIG_FUNCTION_GRAPH_RETADDR" in line for line in lines)


@on(Spec(), Spec(kernel="7.3"))
def test_without_root_what_is_allowed_still_works(guest, tracewire):
    program = guest.build("pipeline.c")
    guest.state()
    target = "-t", (f"exec:ssh -F {shlex.quote(str(guest.ssh_config))} board "
                    "\"su user -c 'tracewire-agent --stdio'\"")
    paranoia = guest.run("sysctl -n kernel.perf_event_paranoid").stdout.strip()
    guest.run("sysctl kernel.perf_event_paranoid=2")
    try:
        advice = tracewire("doctor", *target).stdout
        with tracewire.start("record", *target, "--", program, 3) as process:
            assert "without scheduler events" in ended(process)
    finally:
        guest.run(f"sysctl kernel.perf_event_paranoid={paranoia}")
    assert "yes  software counters" in advice and "as root" in advice
    assert " main" in tracewire("report").stdout
