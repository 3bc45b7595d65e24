"""Hands the frames of an engine's only asset to a listener, as they are judged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from interwoven.pipeline.attend import CHECKUP_FRAMES
from interwoven.pipeline.compiled import Floats, Items
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.residuals.tape import NO_REEL, Reel, new_reel
from interwoven.pipeline.roster import Roster


class Tap:
    def __init__(self, listener: Callable[[Model, Items, Items, Floats], None]) -> None:
        """It is given the model, some frames, what each relation saw in them and their values. These are reused."""
        self._listener, self._reel = listener, NO_REEL

    @contextmanager
    def listening(self, roster: Roster) -> Iterator[Reel]:
        """For one call of the kernel, which changes no model and stops at the next checkup at the latest."""
        [asset] = roster.by_name.values() or [None]
        model = asset and asset.model
        if asset and model:
            widths = len(model.relations), len(asset.columns)
            if widths != (self._reel.seen.shape[1], self._reel.values.shape[1]):
                self._reel = new_reel(CHECKUP_FRAMES, *widths)
        yield (reel := self._reel)
        used, reel.used[0] = reel.used[0], 0
        if model and used:
            self._listener(model, reel.frames[:used], reel.seen[:used], reel.values[:used])
