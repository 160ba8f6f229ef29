"""An agent that crashes behind a test's back still fails it."""

import pytest

from harness import LabError, wait_until


def test_replacing_a_crashed_agent_reports_it(guest):
    guest.agent.signal("SEGV")
    wait_until(guest.agent.status.done, "the agent to end")
    with pytest.raises(LabError, match="crash"):
        guest.start_agent()
