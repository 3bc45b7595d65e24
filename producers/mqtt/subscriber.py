"""A subscription to an MQTT broker, whose messages are taken in batches and acknowledged by hand."""

import logging
import queue
import time
import urllib.parse
from contextlib import suppress
from itertools import count
from threading import Event
from typing import Any, NamedTuple

from interwoven.producers.client.connecting import CONNECT_SECONDS, RETRY_SECONDS
from interwoven.producers.client.credentials import secret_of, tls_context
from interwoven.schemas.connection import MQTT_PASSWORD_VARIABLE, parse_mqtt
from interwoven.schemas.errors import InterwovenError

try:
    from paho.mqtt import client as paho
    from paho.mqtt.enums import CallbackAPIVersion
    from paho.mqtt.packettypes import PacketTypes
    from paho.mqtt.properties import Properties
except ImportError:
    raise InterwovenError("MQTT needs paho-mqtt: install interwoven with its mqtt extra") from None

log = logging.getLogger(__name__)

# Messages that may be on their way. With this many in hand the bridge stops reading, and the broker keeps the rest.
IN_FLIGHT = 4000
BATCH_BYTES = 2**20

# How long the broker keeps the subscription, and its messages, while the bridge is away.
SESSION_SECONDS = 7 * 24 * 3600

KEEPALIVE_SECONDS = 30
# The longest wait on the queue, and so how soon a stop is noticed.
_WAIT_SECONDS = 0.2


class Received(NamedTuple):
    topic: str
    value: bytes
    timestamp: int
    offset: int  # Counted from the bridge's start.
    is_retained: bool
    receipt: tuple[int, int, int]  # The connection, the packet's id and its quality of service.
    key: None = None
    partition: int = 0


class Subscriber:
    """Reconnects by itself. Without a `client_id`, it leaves nothing behind on the broker."""

    def __init__(self, url: str, filters: list[str], client_id: str | None) -> None:
        self._where, self._filters = parse_mqtt(url), filters
        self._received: queue.Queue[Received] = queue.Queue(IN_FLIGHT)
        self._numbers, self._connection, self._refusal = count(), 0, ""
        self._subscribed, self._closing = Event(), Event()
        where, is_five = self._where, self._where.version == "5"
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id or "",
            clean_session=None if is_five else not client_id,
            protocol=paho.MQTTv5 if is_five else paho.MQTTv311,
            manual_ack=True,
        )
        if where.uses_tls:
            client.tls_set_context(tls_context(where))
        if where.user:
            client.username_pw_set(where.user, secret_of(where.password_file, MQTT_PASSWORD_VARIABLE))
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect
        client.reconnect_delay_set(1, RETRY_SECONDS)
        self._connect(is_five, bool(client_id))

    @property
    def is_connected(self) -> bool:
        return self._subscribed.is_set()

    def take(self) -> list[Received]:
        """What has come, after a short wait for the first."""
        batch, size = list[Received](), 0
        with suppress(queue.Empty):
            while size < BATCH_BYTES and len(batch) < IN_FLIGHT:
                batch.append(self._received.get(block=not batch, timeout=_WAIT_SECONDS))
                size += len(batch[-1].value)
        return batch

    def acknowledge(self, batch: list[Received]) -> None:
        """Those of an earlier connection come again, and their ids may be others' by now."""
        for connection, packet, qos in (message.receipt for message in batch):
            if connection == self._connection:
                self._client.ack(packet, qos)

    def close(self) -> None:
        self._closing.set()
        self._client.disconnect()
        self._client.loop_stop()

    def _connect(self, is_five: bool, is_lasting: bool) -> None:
        address = urllib.parse.urlsplit(f"//{self._where.servers[0]}")
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.ReceiveMaximum, properties.SessionExpiryInterval = IN_FLIGHT, SESSION_SECONDS * is_lasting
        options: dict[str, Any] = {"clean_start": not is_lasting, "properties": properties} if is_five else {}
        try:
            port = address.port or (8883 if self._where.uses_tls else 1883)
            self._client.connect(address.hostname or "", port, KEEPALIVE_SECONDS, **options)
        except (OSError, ValueError) as error:
            raise InterwovenError(f"cannot reach the MQTT broker at {address.netloc}: {error}") from None
        self._client.loop_start()
        deadline = time.monotonic() + CONNECT_SECONDS
        while not self._subscribed.wait(0.05) and self._received.empty():
            if self._refusal or time.monotonic() > deadline:
                self.close()
                why = self._refusal or "does not answer: check mqtt:// against mqtts://, or add ?version=3.1.1"
                raise InterwovenError(f"the MQTT broker at {address.netloc} {why}")

    def _on_connect(self, client: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._refuse(f"refuses the connection ({reason}): check the user, {MQTT_PASSWORD_VARIABLE} and the version")
            return
        if self._connection and not flags.session_present:
            log.warning(
                "the MQTT broker has forgotten this bridge, so what came meanwhile is lost", extra={"event": "gap"}
            )
        self._connection += 1
        try:
            client.subscribe([(one, 1) for one in self._filters])
        except ValueError as error:
            self._refuse(f"cannot be asked for {', '.join(self._filters)}: {error}")

    def _on_subscribe(self, client: Any, data: Any, packet: int, reasons: list[Any], properties: Any) -> None:
        if refused := [
            f"{one} ({reason})" for one, reason in zip(self._filters, reasons, strict=False) if reason.is_failure
        ]:
            self._refuse(f"refuses the subscription to {', '.join(refused)}")
            return
        if self._connection > 1:
            log.warning("the MQTT broker is answering again", extra={"event": "connected"})
        self._subscribed.set()

    def _on_message(self, client: Any, data: Any, message: Any) -> None:
        now, receipt = time.time_ns() // 10**6, (self._connection, message.mid, message.qos)
        received = Received(message.topic, message.payload, now, next(self._numbers), message.retain, receipt)
        while not self._closing.is_set():
            with suppress(queue.Full):
                self._received.put(received, timeout=_WAIT_SECONDS)
                return

    def _on_disconnect(self, client: Any, data: Any, flags: Any, reason: Any, properties: Any) -> None:
        if self._subscribed.is_set() and not self._closing.is_set():
            log.warning("lost the MQTT broker (%s); trying again until it is back", reason, extra={"event": "outage"})
        self._subscribed.clear()

    def _refuse(self, why: str) -> None:
        if self._connection and why != self._refusal:
            log.error("the MQTT broker %s", why, extra={"event": "refused"})
        self._refusal = why
