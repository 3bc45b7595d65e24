"""The command line with one thing broken on purpose: `python -m tests.consumers.flawed FLAW worker …`"""

import logging
import signal
import sys
import time
from threading import Event

from interwoven.cli import main
from interwoven.consumers.outlet import Outlet
from interwoven.consumers.partition import Partition
from interwoven.consumers.state.ledger import Ledger
from interwoven.consumers.subscription import Subscription
from interwoven.pipeline import asset
from interwoven.producers.client import polling, sending


def wrap(owner, name):
    real = getattr(owner, name)
    return lambda flawed: setattr(owner, name, lambda *arguments, **options: flawed(real, *arguments, **options))


def resumes_one_late():
    wrap(Subscription, "start")(lambda real, self, number, offset: real(self, number, offset and offset + 1))


def sweeps_everything():
    @wrap(Ledger, "sweep")
    def _(real, self, manifest, committed):
        manifest.assets = {}
        real(self, manifest, committed)


def hangs_on_its_second_batch():
    @wrap(Partition, "work")
    def _(real, self):
        time.sleep(120 if self.position else 0)
        return real(self)


def cannot_fit_cursed():
    wrap(asset.Asset, "fit")(lambda real, self, **options: 1 / 0 if self.name == "cursed" else real(self, **options))


def fits_slowly():
    @wrap(asset.Asset, "fit")
    def _(real, self, **options):
        deadline = time.monotonic() + 0.25
        while time.monotonic() < deadline:  # Holding the interpreter, as a real fit mostly does.
            pass
        return real(self, **options)

    polling.LONGEST_POLL_INTERVAL_MS = 6000


def gives_up_sending_soon():
    """It also waits for SIGUSR1 before it sends its first alert."""
    sending.DELIVERY_SECONDS, go_on = 3, Event()
    signal.signal(signal.SIGUSR1, lambda *_: go_on.set())

    @wrap(Outlet, "emit")
    def _(real, self, output):
        if output.events and not go_on.is_set():
            logging.getLogger("interwoven").info("waiting", extra={"event": "about_to_send"})
            go_on.wait(60)
        real(self, output)


if __name__ == "__main__":
    globals()[sys.argv.pop(1)]()
    main()
