"""The fleet agent's panels, for the whole fleet or for one asset."""

from grafana_foundation_sdk.builders import nodegraph, table, timeseries

from deploy.grafana import parts
from deploy.grafana.parts import properties, sorted_by

NEEDS = "It needs `interwoven fleet run`."


def influences(selector: str) -> table.Panel:
    edge = "asset, outcome, source, setting"
    queries = {
        "A": f"group by ({edge}, reason) (interwoven_influence_info{selector})",
        "B": f"max by ({edge}) (interwoven_influence_strength{selector})",
        "C": f"max by ({edge}) (interwoven_influence_lag_seconds{selector})",
    }
    columns = {name: name.capitalize() for name in ("source", "setting", "asset", "outcome")}
    columns |= {"Value #B": "Strength", "Value #C": "Lag", "reason": "Measure"}
    about = f"The source's setting moves the asset's outcome. {NEEDS}"
    return (
        sorted_by(parts.listing("Influences", about, queries, columns, 12, 10), "Strength")
        .override_by_name("Strength", properties({"decimals": 2}))
        .override_by_name("Lag", properties({"unit": "s"}))
    )


def influence_graph() -> nodegraph.Panel:
    edges = 'max by (source, target) (label_join(interwoven_influence_strength, "target", "", "asset"))'
    risks = 'max by (id) (label_join(interwoven_cascade_risk_ratio, "id", "", "asset"))'
    about = f"An arrow has the strongest influence of one asset on another. A node has its risk, or 0 if none. {NEEDS}"
    return parts.graph("Who influences whom", about, f"{risks} and on (id) ({parts.ends(edges)})", edges).height(10)


def risks() -> table.Panel:
    queries = {
        "A": "group by (asset, status) (interwoven_cascade_status)",
        "B": "max by (asset) (interwoven_cascade_risk_ratio)",
        "C": "max by (asset) (interwoven_cascade_usual_risk_ratio)",
        "D": "topk by (asset) (1, max by (asset, source) (interwoven_cascade_spread_ratio))",
    }
    columns = {"asset": "Asset", "Value #B": "Risk", "Value #C": "Usual", "source": "Follows", "status": "Status"}
    about = f"The chance of an incident within the horizon, an hour unless set, and whom it follows most. {NEEDS}"
    panel = sorted_by(parts.listing("What fails next", about, queries, columns, 12, 10), "Risk")
    return panel.override_by_regexp("Risk|Usual", parts.percent())


def origins() -> table.Panel:
    queries = {"A": "max by (asset, origin) (interwoven_cascade_origin_ratio)"}
    columns = {"origin": "Origin", "asset": "Asset", "Value": "Chance"}
    about = f"Open incidents that are likely of one burst, and where that began. {NEEDS}"
    panel = sorted_by(parts.listing("Which came first", about, queries, columns, 12, 10), "Origin")
    return panel.override_by_name("Chance", parts.percent())


def risk(selector: str) -> timeseries.Panel:
    lines = {
        "risk": f"max(interwoven_cascade_risk_ratio{selector})",
        "usual": f"max(interwoven_cascade_usual_risk_ratio{selector})",
        "after an incident of {{source}}": f"max by (source) (interwoven_cascade_spread_ratio{selector})",
    }
    about = f"The chance of an incident within the horizon. There is none during one, or with too few. {NEEDS}"
    return parts.chart("Risk", about, "percentunit", lines).min(0).height(10)
