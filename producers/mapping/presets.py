"""Each preset is a mapping like any that a user could write."""

import re
from typing import Any

from msgspec import structs

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import MappingSettings, Preset

_ASSETS = ["asset", "asset_id", "assetId", "machine", "machine_id", "machineId", "equipment", "equipment_id"]
_ASSETS += ["device", "device_id", "deviceId"]
_TIMES = ["time", "timestamp", "ts", "timestamp_ms", "datetime"]

_TELEGRAF = {
    "each": "metrics?",
    "asset": [f"tags.{name}" for name in [*_ASSETS, "host"]],
    "sensor": ["tags.sensor", "tags.tag", "name"],
    "value": "fields.value",
    "values": "fields",
    "time": "timestamp",
    "quality": "fields.Quality",
}

PRESETS: dict[Preset, dict[str, Any]] = {
    "narrow": {
        "each": "payload?.readings|values|data?",
        "asset": _ASSETS,
        "sensor": ["sensor", "tag", "sensor_id", "sensorId", "tag_name", "tagName", "metric", "name"],
        "value": ["value", "val", "v", "@item"],
        "time": [*_TIMES, "t"],
        "quality": ["quality", "q", "Quality", "qualityCode"],
    },
    "wide": {
        "each": "payload?",
        "asset": _ASSETS,
        "values": ["values", "fields", "data", "readings", "metrics", "sensors", "."],
        "time": _TIMES,
        "quality": ["quality", "Quality"],
    },
    "telegraf": _TELEGRAF,
    "influx": _TELEGRAF | {"format": "influx", "time": ["timestamp", "@timestamp"]},
    "kepware": {
        "each": "values",
        "sensor": "id",
        "tag_pattern": r"(?P<asset>[^.]+\.[^.]+)\.(?P<sensor>.+)",  # Channel.Device.Tag
        "ignore": ("_*", "*._*"),  # The server's own tags.
        "value": "v",
        "time": ["t", "timestamp"],
        "quality": "q",
        "on_change": True,
    },
    "umh": {
        "key_pattern": r"umh\.v1\.(?P<asset>.+?)\._[^.]+(?:\.(?P<sensor>.+))?",
        "value": "value",
        "values": ".",
        "prefix": "@sensor",
        "time": "timestamp_ms",
    },
    "opc-ua": {
        "each": "Messages?.Payload.*",
        "asset": ["DataSetWriterName", "{PublisherId}/{DataSetWriterId}", "DataSetWriterId"],
        "sensor": "@name",
        "value": ["Value.Body", "Value", "Body", "@item"],
        "time": ["SourceTimestamp", "ServerTimestamp", "Timestamp"],
        "quality": ["StatusCode", "Status"],
        "quality_codes": "opc-ua",
    },
}


def resolved(own: MappingSettings) -> MappingSettings:
    """With the preset filled in. A pattern's group `asset` or `sensor` goes before the preset's fields."""
    keys = dict(PRESETS[own.preset]) if own.preset else {}
    if own.topic_pattern and own.preset == "umh":
        del keys["key_pattern"]
    patterns = [own.key_pattern or keys.get("key_pattern"), own.topic_pattern]
    groups = {name for pattern in patterns for name in re.compile(pattern or "").groupindex}
    keys |= {name: f"@{name}" for name in ("asset", "sensor") if name in groups}
    given = {key: value for key, value in structs.asdict(own).items() if value is not None}
    given["ignore"] = (*keys.get("ignore", ()), *own.ignore)
    mapping = MappingSettings(**keys | given)
    if not (mapping.value or mapping.values):
        advice = f"give --preset {'|'.join(PRESETS)}, or a [mapping] table; --preview suggests a preset"
        raise InterwovenError(f"the shape of the messages is not set: {advice}")
    if mapping.value and not mapping.sensor:
        raise InterwovenError("the mapping has a value but no sensor: say which field or pattern names it")
    if not mapping.time:
        raise InterwovenError('the mapping has no time: name its field, or give time = "@timestamp" for its arrival')
    if mapping.format == "avro" and not mapping.registry:
        raise InterwovenError("Avro needs its schema registry: give --registry URL")
    return mapping
