"""The key stays out of the processes that `record` starts, whose stacks it dumps."""


def test_a_local_command_and_its_parents_do_not_hold_the_key(tracewire):
    key = "5a" * 32
    script = "env; cat /proc/$PPID/environ /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ"
    output = tracewire("record", "-e", "cpu-clock", "--", "sh", "-c", script,
                       env={"TRACEWIRE_KEY": key}).stdout
    assert output.count("XDG_CACHE_HOME=") == 3 and key not in output
