"""The checkpoint protocol under simulated crashes, zombies, lost sends and compaction."""

from collections import Counter

import pytest

from interwoven.consumers.state.ledger import Ledger
from tests.consumers import simulation
from tests.consumers.simulation import simulate


def test_every_schedule_ends_as_an_uninterrupted_run_does():
    seen = sum(map(simulate, range(200)), Counter())
    steps = ["restore", "work", "write", "flush", "commit", "after commit", "sweep"]
    wanted = {f"{fault} in {step}" for fault in ("crash", "freeze") for step in steps}
    assert wanted | {"compaction", "failed send", "fenced commit", "SupersededError"} <= seen.keys()


def _sweeps_before_committing(self, manifest):
    self.sweep(manifest, pointer := self.prepare(manifest))
    return self._store.commit({0: pointer})


def _commits_without_looking(self, manifest):
    if is_saved := self._store.commit({0: (pointer := self.prepare(manifest))}):
        self.sweep(manifest, pointer)
    return is_saved


def _ignores_alerts(self, partition):
    while self.state_queue:
        self.wait("flush")
    return 0


def _lets_zombies_commit(self, pointers, commit=simulation.Worker.commit):
    commit(self, pointers)
    self.world.pointer = pointers[0]
    return True


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (Ledger, "save", _sweeps_before_committing),
        (Ledger, "save", _commits_without_looking),
        (Ledger, "sweep", lambda *_: None),
        (simulation.Worker, "flush", _ignores_alerts),
        (simulation.Worker, "commit", _lets_zombies_commit),
    ],
)
def test_the_simulation_notices_a_broken_protocol(monkeypatch, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError, match=r"gone|missing|never delivered|differ|litter"):
        sum(map(simulate, range(200)), Counter())
