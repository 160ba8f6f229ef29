"""Colour, the pager and the progress bar."""

import os
import re

import pytest

from scenario import MS, Machine, save
from terminal import Terminal


@pytest.fixture(autouse=True)
def recording(tmp_path):
    board = Machine()
    for number in range(5000):
        board.sample(number * MS, 0, 1, (f"function_{number:04}",))
    save(tmp_path / "trace.twr", board)


def test_long_output_is_paged_in_colour(tracewire):
    with Terminal(tracewire, "profile") as terminal:
        assert "exit status" not in terminal.expect("function_0020")
        assert "\x1b[1mcpu-clock" in terminal.screen("-e")
        terminal.press("q")
        terminal.expect("exit status 0")


def test_short_output_needs_no_key_and_no_color_is_honoured(tracewire):
    with Terminal(tracewire, "profile", "--by", "cpu", env={"NO_COLOR": "1"}) as terminal:
        assert "CPU 0" in terminal.expect("exit status 0")
        assert "\x1b" not in terminal.screen("-e")


@pytest.mark.parametrize("pager, last", [("", "function_4999"), ("head -n 4", "function_0000")])
def test_the_pager_is_the_users_choice(tracewire, pager, last):
    with Terminal(tracewire, "profile", env={"PAGER": pager}) as terminal:
        assert re.findall(r"function_\d+", terminal.expect("exit status 0"))[-1] == last


def test_a_closed_pipe_ends_the_command_quietly(tracewire):
    reader, writer = os.pipe()
    os.close(reader)
    assert tracewire("profile", stdout=writer).stderr == ""
    os.close(writer)
