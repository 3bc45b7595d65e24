"""The command line, with a router that is killed between Kafka's acknowledgement and its own commit."""

import os
import runpy
import signal

from interwoven.producers.forwarding import Forwarder


def die(forwarder, mapped):
    forwarder.sender.flush()
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    Forwarder.account_for = die
    runpy.run_module("interwoven", run_name="__main__")
