import socket
from types import SimpleNamespace

import pytest
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

from interwoven.producers.client.receiving import receive_in_large_pieces


@pytest.mark.parametrize("transport", [KafkaTCPTransport, KafkaSSLTransport])
def test_the_client_takes_what_is_waiting_in_one_read_and_still_notices_a_closed_socket(transport):
    receive_in_large_pieces()
    (near, far), reads = socket.socketpair(), []
    own = SimpleNamespace(_sock=SimpleNamespace(recv=lambda size: reads.append(size) or near.recv(size)))
    with near, far:
        near.setblocking(False)
        far.sendall(sent := bytes(range(256)) * 200)
        assert (transport._sock_recv(own), len(reads)) == ((sent, None), 2)
        far.close()
        assert "disconnected" in str(transport._sock_recv(own)[1])
