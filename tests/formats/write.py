"""Writes one of everything that users store: `python -m tests.formats.write NAME`, when a format gets a new version."""

import sys
from compression import zstd
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy as np

from interwoven.consumers.fleet import memory
from interwoven.consumers.fleet.post import Place
from interwoven.consumers.partition import Partition, Source
from interwoven.consumers.tally import Tally
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.lexicon.pages import page_of
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.ports import Message
from interwoven.pipeline.search.archive import Archive
from interwoven.pipeline.upkeep.exchange import export_model
from interwoven.schemas.block import LOST, Block, BlockHeader, encode_block
from interwoven.schemas.knowledge import Card
from interwoven.schemas.settings import settings_from
from tests.feeds import ARRIVAL_MS, at, biased, block, command, reading, rig

STORED = Path(__file__).parent / "stored"
SETTINGS = settings_from({"learn_until": at(400), "settings": ["rpm"], "outcomes": ["flow"]})
SOURCE = Source("readings", 1, 0)

# Its first 700 rows are in the checkpoint, with the fault still on.
FAULTY = biased(rig(1000), "flow", 20, 600, 750)


class StateTopic:
    """One partition, and the group's offset."""

    def __init__(self, records=(), pointer=None):
        self.records, self.pointer = dict(records), pointer

    def committed(self, partition):
        return self.pointer

    def read(self, partition):
        yield [SimpleNamespace(key=key, value=value) for key, value in self.records.items()]

    def write(self, partition, key, value):
        self.records[key] = value

    def flush(self, partition):
        return len(self.records)

    def commit(self, pointers):
        self.pointer = pointers[0]
        return True


def owner_of(topic, tally=None):
    partition = Partition(0, SETTINGS, topic, tally or Tally())
    list(partition.restore(SOURCE))
    return partition


def work(partition, *messages):
    partition.give([Message(one, ARRIVAL_MS, at) for at, one in enumerate(messages, partition.position or 0)])
    outputs = []
    while partition.waiting:
        outputs.append(partition.work())
    return [[item for output in outputs for item in output[part]] for part in range(2)]


def files():
    partition = owner_of(topic := StateTopic())
    work(partition, block(FAULTY[:500]))
    yield "model.json", (model := export_model(partition.engine.roster.by_name["rig"].standing_model())).encode()
    document = msgspec.json.decode(model)
    events, [rejection] = work(
        partition,
        block(FAULTY[500:700]),
        command("ack", id="7f3a", note="work order 4711"),
        block(FAULTY[:300], "learning"),
        block(FAULTY[:500], "imported"),
        command("import", "imported", model=document),
        command("import", "waiting", model=document),
        reading(700, {"flow": [1]}),
    )
    [summary] = [one for one in partition.summaries(at_once=True) if one.asset == "rig"]
    partition.save()
    checkpoint = {"records": list(topic.records.items()), "offset": topic.pointer.offset}
    yield "state.msgpack.zst", zstd.compress(msgspec.msgpack.encode(checkpoint | {"metadata": topic.pointer.metadata}))

    alert, tracks, samples = events[-1].alert, Tracks(SETTINGS.fleet, Room(64, 8)), Samples(64, 100)
    summary = msgspec.structs.replace(summary, events=[(summary.moments[0], "Oil pressure low")] * 4)
    tracks.add(summary, 1000 * ARRIVAL_MS)
    samples.add(summary, 1000 * ARRIVAL_MS)
    (archive := Archive("north")).add(alert, 2)
    kept = [tracks.by_name["rig"], samples.by_name["rig"], archive.by_name[alert.id], Place("summaries", {0: 7})]
    names = ["fleet/rig", "fleet:samples/rig", f"fleet:incidents/{alert.id}", "fleet"]
    names = [name.replace("fleet", SETTINGS.fleet.name) for name in names]
    yield "agents.msgpack", msgspec.msgpack.encode(dict(zip(names, map(memory._encode, kept), strict=True)))

    messages = {
        "alert": alert,
        "alert-event": events[-1],
        "rejection": rejection,
        "summary": summary,
        "card": Card(agent="north", site="north", written=1000 * ARRIVAL_MS, peers=("hq",)),
        "page": page_of("rig", samples.by_name["rig"], SETTINGS.fleet, Privacy(()), 64),
    }
    yield from ((f"{name}.json", msgspec.json.encode(message) + b"\n") for name, message in messages.items())
    yield "reading.json", reading(0, {"flow": 12.5, "running": True, "mode": "AUTO", "rpm": None}) + b"\n"
    yield "command.json", command("mute", id="7f3a", duration="2h", note="a trial run") + b"\n"

    header = BlockHeader(
        "rig", ("flow", "mode"), True, "router", 7, 9, on_change=("mode",), states={"mode": ("A", "B")}
    )
    yield "dense.block", encode_block(Block(header, np.array([1, 2]), np.array([[12.5, 1], [LOST, np.nan]])))
    diagonal = np.where(np.eye(8), np.arange(8.0), np.nan)
    yield "sparse.block", encode_block(Block(BlockHeader("rig", tuple("abcdefgh")), np.arange(8), diagonal))


if __name__ == "__main__":
    written = dict(files())
    (folder := STORED / sys.argv[1]).mkdir(parents=True)
    for name, data in written.items():
        (folder / name).write_bytes(data)
