"""What the commands that run unattended share: signals, logs and the end."""

import gc
import logging
import signal
from collections.abc import Callable
from threading import Event

from typer import Exit

from interwoven.schemas.errors import InterwovenError

log = logging.getLogger("interwoven")


def stop_on_signals() -> Event:
    stop = Event()

    def ask_to_stop(number: int, frame: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second one ends it at once.

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    return stop


def collect_rarely() -> None:
    """For a process that only consumes. By default Python would look for cycles many times in each poll."""
    gc.freeze()
    gc.set_threshold(100_000)


def run_until_stopped(run: Callable[[Event], None], stop: Event) -> None:
    collect_rarely()
    try:
        run(stop)
    except InterwovenError as error:
        log.error("error: %s", error, extra={"event": "exit"})
        raise Exit(1) from None
    log.info("stopped", extra={"event": "stopped"})
