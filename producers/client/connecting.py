"""Connects, and says in plain words why that or any later call failed."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import (
    AuthorizationError,
    KafkaConfigurationError,
    KafkaError,
    OutOfOrderSequenceNumberError,
    RetriableError,
    UnknownBrokerIdError,
    UnknownProducerIdError,
)

from interwoven.producers.client.credentials import security_options
from interwoven.producers.client.receiving import receive_in_large_pieces
from interwoven.schemas.connection import Connection, parse_connection
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

# A broker that is up answers in milliseconds, and a typing mistake should show at once.
CONNECT_SECONDS = 8

# The longest pause between attempts to reach a broker. The client's own 30 s would hold up alerts after an outage.
RETRY_SECONDS = 2


# Errors that pass: the broker is away, a partition has no leader, or the broker has forgotten this producer.
_PASSING = (RetriableError, UnknownBrokerIdError, OutOfOrderSequenceNumberError, UnknownProducerIdError)


class UnavailableError(InterwovenError):
    """Kafka did not answer. The same thing may work later."""


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except AuthorizationError as error:
        raise InterwovenError(f"Kafka's ACLs do not allow {doing}: {type(error).__name__}") from error
    except KafkaError as error:
        kind = UnavailableError if isinstance(error, _PASSING) else InterwovenError
        raise kind(f"Kafka failed while {doing}: {error}") from error


class _Refusals(logging.Handler):
    """The client only logs why a connection failed, and then reports a timeout."""

    text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text += f"{record.getMessage()}\n"


def _refusal(connection: Connection, logged: str) -> InterwovenError:
    where, user = f"Kafka at {','.join(connection.servers)}", repr(connection.user)
    if untrusted := re.search(r"certificate verify failed: (.*?) \(", logged):
        advice = "give ?ca=FILE, and a host that the certificate names"
        return InterwovenError(f"{where} has a certificate that is not trusted ({untrusted[1]}): {advice}")
    # After a wrong password the client often sees the connection close before it has read why.
    if connection.uses_sasl and re.search("Sasl|socket disconnected", logged):
        advice = f"check the password, the mechanism ({connection.mechanism}) and that it speaks {connection.protocol}"
        return UnavailableError(f"{where} refused the user {user}, or hung up: {advice}")
    advice = f"check that it is running, that bootstrap is HOST:PORT, and that it speaks {connection.protocol}"
    advice += " without SASL, and accepts this client's certificate" if connection.protocol == "ssl" else ""
    return UnavailableError(f"cannot reach {where}: {advice}")


def connect(kind: Any, settings: Settings, **options: Any) -> Any:
    if not settings.bootstrap:
        raise InterwovenError("no Kafka broker is set: give --bootstrap HOST:PORT or set INTERWOVEN_BOOTSTRAP")
    connection, refusals, client_log = parse_connection(settings.bootstrap), _Refusals(), logging.getLogger("kafka.net")
    options |= security_options(connection)
    receive_in_large_pieces()
    client_log.addHandler(refusals)
    try:
        return kind(
            bootstrap_servers=connection.servers,
            bootstrap_timeout_ms=CONNECT_SECONDS * 1000,
            client_id="interwoven",
            reconnect_backoff_max_ms=RETRY_SECONDS * 1000,
            **options,
        )
    except KafkaConfigurationError as error:
        raise InterwovenError(f"the Kafka client cannot use these settings: {error}") from None
    except (KafkaError, OSError, ValueError) as error:
        raise _refusal(connection, f"{refusals.text}{error!r}") from error
    finally:
        client_log.removeHandler(refusals)


def open_admin(settings: Settings) -> Any:
    """Looking at topics and offsets with it needs no admin rights."""
    return connect(KafkaAdminClient, settings, request_timeout_ms=2 * CONNECT_SECONDS * 1000)
