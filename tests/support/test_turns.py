from threading import Barrier

import pytest

from funtree.support.threads import mapped, out_of_turn, taking_turns


def test_tasks_run_together_only_out_of_turn():
    meeting, log = Barrier(2, timeout=30), []

    def task():
        with out_of_turn():
            meeting.wait()
        log.append("in")
        mapped(abs, [1, 2], 2)  # which would let the other thread run
        log.append("out")

    mapped(lambda each: each(), taking_turns([task, task]), 2)
    assert log == ["in", "out", "in", "out"]


def test_a_task_that_fails_gives_up_its_turn():
    failing, other = taking_turns([lambda: 1 / 0, lambda: 7])
    with pytest.raises(ZeroDivisionError):
        failing()
    assert other() == 7
