"""One plant's readings, as each kind of gateway would send them. A row is (asset, microseconds, {sensor: value})."""

import io
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import fastavro
import numpy as np

from interwoven.producers.forwarding import map_batch
from interwoven.producers.mapping.mapper import Mapper
from interwoven.producers.mapping.samples import Sample
from interwoven.schemas.feeds import MappingSettings

SCHEMA = {
    "type": "record",
    "name": "Reading",
    "fields": [
        {"name": "machine", "type": "string"},
        {"name": "tag", "type": "string"},
        {"name": "value", "type": ["null", "double", "string"]},
        {"name": "ts", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
_PARSED = fastavro.parse_schema(SCHEMA)


def rows_of(frame, asset="rig"):
    return [
        (asset, time, row)
        for time, row in zip(frame.index.as_unit("us").asi8.tolist(), frame.to_dict("records"), strict=True)
    ]


def iso(micros):
    return f"{np.datetime64(micros, 'us')}Z"


def narrow(asset, micros, values):
    return [
        (tag, {"machine": asset, "tag": tag, "value": value, "ts": micros // 1000}) for tag, value in values.items()
    ]


def wide(asset, micros, values):
    return [(None, {"schema": {"type": "struct"}, "payload": {"device": asset, "timestamp": iso(micros), **values}})]


def telegraf(asset, micros, values):
    metric = {"name": "pump", "tags": {"asset": asset, "host": "gw"}, "fields": values, "timestamp": micros // 10**6}
    return [("gw", {"metrics": [metric]})]


def influx(asset, micros, values):
    def escaped(name):
        return re.sub(r"([,= \\])", r"\\\1", name)

    def spelled(value):
        return json.dumps(value, ensure_ascii=False) + "i" * (type(value) is int)

    fields = ",".join(f"{escaped(tag)}={spelled(value)}" for tag, value in values.items())
    return [("gw", f"pump,asset={escaped(asset)},host=gw {fields} {micros * 1000}\n".encode())]


def kepware(asset, micros, values):
    """The asset must be Channel.Device."""
    items = [{"id": f"{asset}.{tag}", "v": value, "q": True, "t": micros // 1000} for tag, value in values.items()]
    return [(None, {"timestamp": micros // 1000 + 332, "values": items})]


def umh(asset, micros, values):
    return [
        (f"umh.v1.{asset}._historian.{tag}", {"timestamp_ms": micros // 1000, "value": value})
        for tag, value in values.items()
    ]


def opc_ua(asset, micros, values):
    stamp = iso(micros).replace("Z", "9Z")
    payload = {tag: {"Value": value, "SourceTimestamp": stamp} for tag, value in values.items()}
    return [(None, {"MessageType": "ua-data", "Messages": [{"DataSetWriterName": asset, "Payload": payload}]})]


def avro(asset, micros, values):
    found = []
    for key, record in narrow(asset, micros, values):
        fastavro.schemaless_writer(body := io.BytesIO(), _PARSED, record)
        found.append((key, b"\0" + (7).to_bytes(4) + body.getvalue()))
    return found


SHAPES = {
    shape.__name__.replace("_", "-"): shape for shape in (narrow, wide, telegraf, influx, kepware, umh, opc_ua, avro)
}


def mapping_for(shape, registry):
    return {"preset": "narrow", "format": "avro", "registry": registry} if shape == "avro" else {"preset": shape}


def flags_of(mapping):
    return [f"--{key.replace('_', '-')}={value}" for key, value in mapping.items()]


def encoded(value):
    return value if isinstance(value, bytes) else (value if isinstance(value, str) else json.dumps(value)).encode()


def messages(shape, rows):
    """Pairs of key and value."""
    return [(key and key.encode(), encoded(value)) for row in rows for key, value in SHAPES[shape](*row)]


def mapped(pairs, topic="plant", arrival_ms=0, **mapping):
    samples = [Sample(topic, key, value, arrival_ms, offset) for offset, (key, value) in enumerate(pairs)]
    return map_batch(Mapper(MappingSettings(**mapping)), samples)


def cells(blocks):
    """The value of each asset, time and sensor."""
    return {
        (header.asset, time, sensor): header.states[sensor][int(value)]
        if sensor in header.states and value >= 0
        else value
        for header, times, values in ((block.header, block.times, block.values) for block in blocks)
        for time, row in zip(times.tolist(), values.tolist(), strict=True)
        for sensor, value in zip(header.sensors, row, strict=True)
        if value == value
    }


@contextmanager
def registry(answers=None):
    """A stand-in for a schema registry. `answers` has a status and a body for each path, and may be changed."""
    answers = {} if answers is None else answers
    answers.setdefault("/schemas/ids/7", (200, {"schema": json.dumps(SCHEMA)}))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answers.setdefault("asked", []).append((self.path, self.headers["Authorization"]))
            status, body = answers.get(self.path, (404, {"error_code": 40403, "message": "Schema not found"}))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
