"""Asks Kafka about topics and groups, through outages."""

import time
from collections.abc import Callable
from typing import Any

from interwoven.producers.client.connecting import CONNECT_SECONDS, UnavailableError, explained, open_admin
from interwoven.schemas.settings import Settings

PAUSE_SECONDS = 0.3


class Asker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: Any = open_admin(settings)

    def ask[T](self, doing: str, question: Callable[[Any], T]) -> T:
        """The admin client neither retries nor notices that a group's coordinator has moved, so a new one is tried."""
        deadline = time.monotonic() + CONNECT_SECONDS
        while True:
            try:
                with explained(doing):
                    self._admin = self._admin or open_admin(self._settings)
                    return question(self._admin)
            except UnavailableError:
                self.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(PAUSE_SECONDS)

    def close(self) -> None:
        if self._admin:
            self._admin.close()
        self._admin = None
