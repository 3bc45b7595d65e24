"""Makes kafka-python read from its sockets in large pieces.

It asks for 4 kB at a time, and has no setting for that. After each piece its thread waits for the interpreter's lock,
which a busy thread keeps for 5 ms. So while a fit or a scrape was running, under 1 MB a second came in.
"""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

# More than a socket usually has waiting. TLS gives 16 kB at a time whatever is asked.
PIECE_BYTES = 2**20


@cache
def receive_in_large_pieces() -> None:
    for transport in (KafkaTCPTransport, KafkaSSLTransport):
        transport._sock_recv = _with_large_pieces(transport._sock_recv)


def _with_large_pieces(receive: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The client's own method still does the reading, and uses nothing of its transport but the socket."""

    def widened(transport: Any) -> Any:
        return receive(SimpleNamespace(_sock=SimpleNamespace(recv=lambda _: transport._sock.recv(PIECE_BYTES))))

    return widened
