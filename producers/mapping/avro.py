"""Avro as Confluent frames it: a zero byte, the id of its schema in a registry, and the body."""

import base64
import io
import json
import os
import urllib.error
import urllib.parse
import urllib.request
from functools import lru_cache
from http.client import HTTPException
from typing import Any

from interwoven.producers.client.connecting import CONNECT_SECONDS, UnavailableError
from interwoven.schemas.connection import REGISTRY_PASSWORD_VARIABLE
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.rejection import UnreadableError

try:
    import fastavro
except ImportError:
    raise InterwovenError("Avro needs fastavro: install interwoven with its avro extra") from None

_NO_SCHEMA = 40403


class Avro:
    """A message is never refused for the registry's being away: that raises, so that it is read again later."""

    def __init__(self, registry: str) -> None:
        url = urllib.parse.urlsplit(registry.rstrip("/"))
        self._url = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        self._user = urllib.parse.unquote(url.username or "")
        self._schema = lru_cache(1024)(self._fetch_schema)

    def decode(self, message: bytes) -> Any:
        if len(message) < 5 or message[0]:
            raise UnreadableError("malformed", "not Confluent Avro, which starts with a zero byte and a schema's id")
        if isinstance(found := self._schema(int.from_bytes(message[1:5])), str):
            raise UnreadableError("malformed", found)
        body = io.BytesIO(message[5:])
        try:
            record = fastavro.schemaless_reader(body, found, None)
        except Exception as error:  # fastavro raises whatever the bytes lead to.
            raise UnreadableError("malformed", f"the body does not fit its schema: {error!r:.200}") from None
        if body.read(1):
            raise UnreadableError("malformed", "the body is longer than its schema")
        return record

    def _fetch_schema(self, number: int) -> Any:
        """Or why there is none."""
        if (found := self._get(f"schemas/ids/{number}")) is None:
            return f"the registry has no schema {number}"
        if found.get("schemaType", "AVRO") != "AVRO":
            return f"schema {number} is {found['schemaType']}, not Avro"
        try:
            return self._parsed(found, {})
        except (ValueError, TypeError, KeyError, RecursionError, fastavro.schema.SchemaParseException) as error:
            return f"schema {number} cannot be used: {error!r:.200}"

    def _parsed(self, found: Any, named: dict[str, Any]) -> Any:
        for other in found.get("references", ()):
            if other["name"] not in named:
                subject = urllib.parse.quote(other["subject"], safe="")
                self._parsed(self._get(f"subjects/{subject}/versions/{int(other['version'])}"), named)
        return fastavro.parse_schema(json.loads(found["schema"]), named)

    def _get(self, path: str) -> Any:
        request = urllib.request.Request(f"{self._url}/{path}")
        if self._user:
            secret = base64.b64encode(f"{self._user}:{os.environ.get(REGISTRY_PASSWORD_VARIABLE, '')}".encode())
            request.add_unredirected_header("Authorization", f"Basic {secret.decode()}")
        try:
            with urllib.request.urlopen(request, timeout=CONNECT_SECONDS) as response:
                return dict(json.load(response))
        except urllib.error.HTTPError as error:
            if error.code == 404 and str(_NO_SCHEMA).encode() in error.read(1000):
                return None
            if error.code in (401, 403, 404):
                advice = f"check its URL, the user in it, and {REGISTRY_PASSWORD_VARIABLE}"
                raise InterwovenError(
                    f"the schema registry answers {error.code} to {request.full_url}: {advice}"
                ) from None
            raise UnavailableError(f"the schema registry at {self._url} answers {error.code}") from None
        except (OSError, HTTPException, ValueError, TypeError) as error:
            raise UnavailableError(f"cannot use the schema registry at {self._url}: {error}") from None
