"""The fleet agent's panels on how assets compare with their siblings."""

from grafana_foundation_sdk.builders import table, timeseries

from deploy.grafana import parts
from deploy.grafana.across import NEEDS
from deploy.grafana.parts import sorted_by
from interwoven.pipeline.lexicon.standing import STANDS_OUT


def _values(selector: str = "") -> str:
    return f"max by (asset, words, kind, category) (interwoven_sibling_value{selector})"


def unlike() -> table.Panel:
    queries = {
        "A": f"max by (asset, kind) (sum by (asset, words, kind) ({_values()}))",
        "B": "max by (asset) (interwoven_sibling_recent_value)",
        "C": "topk by (asset) (1, max by (asset, sensor) (interwoven_sibling_sensor_value))",
    }
    columns = {"asset": "Asset", "kind": "Kind", "Value #A": "Value", "Value #B": "Lately", "sensor": "Sensor"}
    about = f"How much an asset surprises its siblings, and by which sensor. From {STANDS_OUT} it stands out. {NEEDS}"
    panel = sorted_by(parts.listing("Unlike their siblings", about, queries, columns, 12, 10), "Value")
    return panel.override_by_regexp("Value|Lately", parts.graded(1, "text", orange=STANDS_OUT))


def themes() -> table.Panel:
    queries = {"A": "max by (kind, category, theme, assets) (interwoven_theme_share_ratio)"}
    columns = {"category": "Class", "kind": "Kind", "theme": "Words", "assets": "Mostly of", "Value": "Moments"}
    about = (
        f"Words that come together. An emerging theme is new, and an anomalous one is rare or of few assets. {NEEDS}"
    )
    return (
        sorted_by(parts.listing("Themes", about, queries, columns, 12, 10), "Class", descending=False)
        .override_by_name("Class", parts.coloured({"anomalous": "orange", "emerging": "blue"}))
        .override_by_name("Moments", parts.percent(1))
    )


def value(selector: str) -> timeseries.Panel:
    lines = {
        "over the week": f"max(sum by (words, kind) ({_values(selector)}))",
        "last moment": f"max(interwoven_sibling_moment_value{selector})",
        "{{sensor}}": f"max by (sensor) (interwoven_sibling_sensor_value{selector})",
    }
    about = f"From {STANDS_OUT} over the week it stands out. Single moments vary far more. {NEEDS}"
    return parts.chart("Unlike its siblings", about, "none", lines).min(0).height(10)
