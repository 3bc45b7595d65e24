"""A short version of `python -m tests.consumers.chaos`."""

import pytest

from tests.consumers.chaos import KINDS, run


def test_alerts_and_state_after_every_kind_of_fault_are_those_of_an_uninterrupted_run(tmp_path):
    happened = run(tmp_path, 16, KINDS)
    assert min(happened["alerts"], happened["models"], happened["revoked"], happened["lost"]) > 0


def test_that_fails_when_a_restore_skips_one_message(tmp_path):
    with pytest.raises(AssertionError, match="differ"):
        run(tmp_path, 4, [], flaw="resumes_one_late", stages=(1, 0, 1))
