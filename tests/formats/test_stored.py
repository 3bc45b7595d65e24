"""What any release stored must open whole. The files in stored/ are never changed or removed."""

from compression import zstd

import msgspec
import numpy as np
import pytest

from interwoven import Monitor
from interwoven.consumers.fleet import memory
from interwoven.consumers.state.records import Pointer
from interwoven.consumers.tally import Tally
from interwoven.pipeline import snapshot
from interwoven.pipeline.fleet.tracks import Room, Tracks
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.search.archive import Archive
from interwoven.schemas.alert import Alert, AlertEvent
from interwoven.schemas.block import LOST, decode_block
from interwoven.schemas.command import Command
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import Rejection
from interwoven.schemas.summary import Summary
from tests.feeds import TRUE_EDGES, block, command
from tests.formats.write import FAULTY, SETTINGS, STORED, StateTopic, owner_of, work

MESSAGES = {
    "alert": Alert,
    "alert-event": AlertEvent,
    "card": Card | Page,
    "page": Card | Page,
    "command": Command,
    "reading": Reading,
    "rejection": Rejection,
    "summary": Summary,
}


@pytest.fixture(params=sorted(path.name for path in STORED.iterdir()))
def folder(request):
    return STORED / request.param


def holds(now, stored):
    """Whether all that was stored is still there. A later release may add fields."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored, strict=True))
    return now == (stored.replace("+00:00", "Z") if isinstance(stored, str) else stored)


def state_topic(folder):
    saved = msgspec.msgpack.decode(zstd.decompress((folder / "state.msgpack.zst").read_bytes()))
    return StateTopic(saved["records"], Pointer.parse(saved["offset"], saved["metadata"]))


@pytest.mark.parametrize("name", MESSAGES)
def test_a_message_loses_no_field(folder, name):
    stored = (folder / f"{name}.json").read_bytes()
    opened = msgspec.json.decode(stored, type=MESSAGES[name])
    assert holds(msgspec.json.decode(msgspec.json.encode(opened)), msgspec.json.decode(stored))


def test_blocks_give_their_rows(folder):
    dense, sparse = (decode_block((folder / f"{name}.block").read_bytes()) for name in ("dense", "sparse"))
    np.testing.assert_equal((dense.times, dense.values), ([1, 2], [[12.5, 1], [LOST, np.nan]]))
    header = dense.header
    assert (header.asset, header.sensors, header.states) == ("rig", ("flow", "mode"), {"mode": ("A", "B")})
    assert (header.flush, header.source, header.source_offset, header.watermark) == (True, "router", 7, 9)
    assert header.on_change == ("mode",)
    np.testing.assert_equal((sparse.times, sparse.values.diagonal()), (np.arange(8), np.arange(8)))
    assert np.isnan(sparse.values).sum() == 56


def test_a_model_is_whole_and_finds_a_fault(folder):
    monitor, stored = Monitor(), (folder / "model.json").read_text()
    monitor.import_model("asset", stored)
    assert holds(msgspec.json.decode(monitor.export_model())["model"], msgspec.json.decode(stored)["model"])
    monitor.update_frame(FAULTY[500:])
    assert ["flow" in alert.suspects for alert in monitor.alerts] == [True]


def test_every_asset_of_a_checkpoint_goes_on_where_it_was(folder):
    partition = owner_of(state_topic(folder), tally := Tally())
    assets, was_open = partition.engine.roster.by_name, msgspec.json.decode((folder / "alert.json").read_bytes())
    assert (sorted(assets), partition.position, tally.state_losses) == (
        ["imported", "learning", "rig", "waiting"],
        8,
        0,
    )
    events, rejections = work(
        partition,
        block(FAULTY[700:]),
        block(FAULTY[300:], "learning"),
        command("rollback", "imported"),
        block(FAULTY[500:], "imported"),
        block(FAULTY[500:], "waiting"),
    )
    [ended] = [event.alert for event in events if event.alert.asset == "rig" and event.change == "resolved"]
    assert (ended.id, ended.note, ended.resolved_by) == (was_open["id"], "work order 4711", "recovery")
    assert [event.alert.asset for event in events if event.change == "opened"] == ["learning", "imported", "waiting"]
    assert (rejections, assets["learning"].model.frames) == ([], 400)
    assert {frozenset(edge) for edge in assets["learning"].model.edges()} >= TRUE_EDGES
    assert len(assets["rig"].memory.frames(6)[0]) == 400


def test_the_newest_checkpoint_has_every_kind_of_section_in_its_present_version():
    """If this fails, store a new set of files beside the old ones."""
    topic = state_topic(max(STORED.iterdir(), key=lambda path: int(path.name)))
    [manifest] = [msgspec.msgpack.decode(value) for key, value in topic.records.items() if b"/manifest/" in key]
    blobs = [pair for sections in manifest["assets"].values() for pair in sections.items()]
    assert {
        name.partition("/")[0]: topic.records[f"{blob}/0/1".encode()][0] for name, blob in blobs
    } == snapshot.VERSIONS


def test_an_agents_checkpoint_gives_back_what_it_knew(folder, cluster):
    cluster.create_topics()
    cluster.produce(
        msgspec.msgpack.decode((folder / "agents.msgpack").read_bytes()).items(), topic=cluster.topics.agents
    )
    shelves = memory.Shelves(Tracks(SETTINGS.fleet, Room(64, 8)), Samples(64, 100), Archive("north"))
    places = memory.load(cluster.settings, shelves, bool)
    summary = msgspec.json.decode((folder / "summary.json").read_bytes())
    track, sampled = shelves.tracks.by_name["rig"], shelves.samples.by_name["rig"]
    assert places[cluster.topics.summaries].offsets == {0: 7}
    assert (sorted(track.means.columns), track.spells.until) == (["flow", "rpm"], summary["statuses"][-1][0])
    assert sampled.times.tolist() == summary["moments"]
    np.testing.assert_allclose(sampled.values.T, [summary["samples"][name] for name in sampled.sensors], 1e-6)
    assert [past.alert.note for past in shelves.incidents.by_name.values()] == ["work order 4711"]
