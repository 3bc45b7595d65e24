"""The dashboards' JSON against Grafana's own types, and their queries against real Prometheus and workers."""

import json
import math
import re
import subprocess
import time
import urllib.parse
from pathlib import Path

import msgspec
import pytest

from deploy.grafana.catalogue import files
from interwoven import Monitor
from interwoven.pipeline.summaries.summariser import Summariser
from interwoven.producers.simulator.line import Line
from interwoven.schemas.times import MINUTE, to_micros
from tests.feeds import LEARN_UNTIL, at, biased, block, rig
from tests.programs import COMMAND, ROOT, eventually, get, require
from tests.shapes import messages, rows_of

BOARDS = {path.name: json.loads(path.read_text()) for path in sorted((ROOT / "deploy/grafana/dashboards").iterdir())}
PANELS = [panel for board in BOARDS.values() for panel in board["panels"]]


def test_the_committed_json_is_what_the_code_gives():
    assert {name: json.loads(text) for name, text in files().items()} == BOARDS, "run make dashboards"


def test_every_panel_is_described_has_a_unit_and_uses_the_chosen_data_source():
    for panel in PANELS:
        assert panel["description"]
        assert {one["datasource"]["uid"] for one in [panel, *panel["targets"]]} == {"${datasource}"}
        assert panel["type"] not in ("stat", "timeseries") or panel["fieldConfig"]["defaults"]["unit"]
    assert set(re.findall(r"/d/([\w-]+)", json.dumps(BOARDS["fleet.json"]))) == {BOARDS["asset.json"]["uid"]}


_KINDS = {"stat": "Stat", "timeseries": "TimeSeries", "table": "Table", "state-timeline": "StateTimeline"}
_KINDS |= {"nodeGraph": "NodeGraph"}


@pytest.fixture(scope="module")
def type_errors(tmp_path_factory):
    """Of the dashboards given, by the TypeScript compiler and the types that Grafana publishes."""
    require("npm", "Node.js 26")
    folder = tmp_path_factory.mktemp("types")
    packages = ["@grafana/schema@13.2.3", "typescript@7.1.2"]
    subprocess.run(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", *packages], check=True)

    def check(boards):
        lines = [Path(__file__).with_name("grafana_types.ts").read_text()]
        for kind in _KINDS.values():
            path = f"raw/composable/{kind.lower()}/panelcfg/x/types.gen"
            lines.append(f'import type * as {kind} from "./node_modules/@grafana/schema/dist/types/{path}";')
        for board in boards:
            lines.append(f"check<Dashboard>({json.dumps(board, indent=1)});")
            lines += [
                f"check<{_KINDS[one['type']]}.Options>({json.dumps(one.get('options', {}), indent=1)});"
                for one in board["panels"]
            ]
        (folder / "check.ts").write_text("\n".join(lines))
        flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--target", "es2022"]
        return subprocess.run(
            [folder / "node_modules/.bin/tsc", *flags, "check.ts"], cwd=folder, capture_output=True, text=True
        ).stdout

    return check


def test_the_json_fits_grafanas_types_and_a_mistake_does_not(type_errors):
    assert type_errors(BOARDS.values()) == ""
    text = json.dumps(BOARDS["asset.json"])
    errors = type_errors([json.loads(text.replace('"bottom"', '"below"').replace('"gridPos"', '"gridPosition"'))])
    assert ('"below"' in errors, "gridPosition" in errors) == (True, True)


def coupled_to(asset):
    """The summaries of a line whose second machine has this name, up to a jam that has spread to the third."""
    plant, monitor = Line(3, to_micros(at(3600)), MINUTE), Monitor(settings=Line.settings, outcomes=Line.outcomes)
    monitor.engine.summariser = Summariser(monitor.engine.roster, 10 * MINUTE)
    monitor.update_blocks(plant.advance(40_000))
    for summary in monitor.engine.summariser.take():
        name = {"machine-2": asset}.get(summary.asset, summary.asset)
        yield name, msgspec.json.encode(msgspec.structs.replace(summary, asset=name))
    for minute, name, health in [
        (0, "machine-1", "healthy"),
        (0, asset, "healthy"),
        (0, "machine-3", "healthy"),
        (1, asset, "incident"),
        (2, "machine-3", "incident"),
        (3, asset, "healthy"),
    ]:
        yield name, json.dumps({"asset": name, "statuses": [[plant.start + (40_000 + minute) * MINUTE, health]]})


def test_every_query_gives_data_from_real_workers(cluster):
    asset, sensor = 'pump "7" \\ o\'clock', "flow [m³/h]"
    frame = biased(rig(), "flow", 20, 1200).rename(columns={"flow": sensor})
    frame.iloc[1300:, frame.columns.get_loc("fan")] = math.nan
    cluster.create_topics()
    topic = cluster.plant_topic()
    served = [cluster.worker("--learn-until", LEARN_UNTIL) for _ in range(2)]
    served.append(cluster.serve([*COMMAND, "route", topic, "--preset=wide"]))
    served.append(cluster.serve([*COMMAND, "fleet", "run"]))
    prometheus = cluster.prometheus(*served)
    eventually(
        lambda: len(prometheus.query("interwoven_partition_status")) == 2 and len(prometheus.query("up == 1")) == 4
    )
    cluster.produce([(asset, block(frame, asset)), ("well", block(rig(), "well")), ("x", b"{oops")])
    cluster.produce([*messages("wide", rows_of(rig(200), "young")), (None, b"{oops")], topic=topic)
    cluster.produce(coupled_to(asset), topic=cluster.topics.summaries)
    values = {"${asset:raw}": asset, "${sensor:raw}": sensor, "$__rate_interval": "2m", "$__range": "1m"}

    def filled(text):
        return re.sub("|".join(map(re.escape, values)), lambda found: values[found[0]], text)

    def ask(path, **fields):
        return json.loads(get(prometheus.port, f"/api/v1/{path}?{urllib.parse.urlencode(fields)}"))["data"]

    def result(target):
        if target["instant"]:
            return ask("query", query=filled(target["expr"]))["result"]
        return ask("query_range", query=filled(target["expr"]), start=time.time() - 60, end=time.time(), step=1)[
            "result"
        ]

    targets = {(panel["title"], target["expr"]): target for panel in PANELS for target in panel["targets"]}
    eventually(lambda: len(prometheus.query("interwoven_asset_status")) == 3)
    for _ in range(30):
        if not (empty := [key for key, target in targets.items() if not result(target)]):
            break
        time.sleep(1)
    assert empty == []

    def table(title, name):
        [target] = [one for (own, _), one in targets.items() if (own, one["refId"]) == (title, name)]
        return [one["metric"] | {"value": float((one.get("value") or one["values"][-1])[1])} for one in result(target)]

    ranked = sorted(table("Assets by trouble", "B"), key=lambda row: -row["value"])
    assert [row["asset"] for row in ranked] == [asset, "well", "young"]
    actual, expected, upper, lower = (table("Actual against expected: $sensor", name)[0]["value"] for name in "ABCD")
    assert (actual, actual - expected) == (frame[sensor].iloc[-7], pytest.approx(20, abs=1))
    assert lower < expected < upper < actual
    ends = {edge[end] for edge in table("Dependencies", "edges") for end in ("source", "target")}
    assert {sensor, "rpm"} <= ends <= {node["id"] for node in table("Dependencies", "nodes")}
    arrows = {(edge["source"], edge["target"]) for edge in table("Who influences whom", "edges")}
    assert arrows == {("machine-1", asset), (asset, "machine-3")}
    assert {node["id"] for node in table("Who influences whom", "nodes")} == {"machine-1", asset, "machine-3"}
    assert {row["asset"]: row["origin"] for row in table("Which came first", "A")} == {"machine-3": asset}
    assert {row["asset"] for row in table("Unlike their siblings", "A")} >= {"machine-1", asset, "machine-3"}
    for variable in BOARDS["asset.json"]["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        assert values[f"${{{label}:raw}}"] in ask(f"label/{label}/values", **{"match[]": filled(selector)})
