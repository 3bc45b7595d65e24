"""Every asset, ranked by trouble."""

from grafana_foundation_sdk.builders import common, dashboard, stat, table, timeseries

from deploy.grafana import across, parts, siblings
from deploy.grafana.parts import chart, figure, properties

_ASSETS = "group by (asset) (interwoven_asset_status)"
_SILENT = f"interwoven_asset_silence_seconds > {parts.SILENT_SECONDS}"

# The sum of 1,000 for a critical incident, 100 for any, 10 if it is degraded or silent, and its score up to 9.
_TROUBLE = " + ".join(
    f"({part} or 0 * {_ASSETS})"
    for part in (
        '1000 * group by (asset) (interwoven_alert_active{severity="critical"})',
        "100 * group by (asset) (interwoven_alert_active)",
        f'10 * group by (asset) (interwoven_asset_status{{status="degraded"}} or {_SILENT})',
        "clamp_max(max by (asset) (interwoven_asset_score), 9)",
    )
)


def fleet() -> dashboard.Dashboard:
    board = parts.board("fleet", "fleet", "Every asset, with those in trouble first.")
    for panel in (
        figure("Assets", "Assets that a worker shows.", f"count({_ASSETS}) or vector(0)"),
        _count("In an incident", "Assets with an open incident.", "interwoven_alert_active", red=1),
        _count("Monitoring", "Assets that are being judged.", 'interwoven_asset_status{status="monitoring"}'),
        _count("Learning", "These raise no alerts yet.", 'interwoven_asset_status{status="learning"}'),
        _count("Degraded", "Partly or wholly blind.", 'interwoven_asset_status{status="degraded"}', orange=1),
        _count("Silent", "Nothing came for ten minutes.", _SILENT, orange=1),
        parts.incidents("", 24),
        _ranking(),
        _scores(),
        chart(
            "Assets by status",
            "A dip in all of them is a handover or an outage of workers.",
            "none",
            {"{{status}}": "count by (status) (group by (asset, status) (interwoven_asset_status))"},
        ).min(0),
        siblings.unlike(),
        siblings.themes(),
        across.risks(),
        across.origins(),
        across.influence_graph(),
        across.influences(""),
    ):
        board.with_panel(panel)
    return board


def _count(title: str, about: str, selector: str, **colours: float) -> stat.Panel:
    return figure(title, about, f"count(group by (asset) ({selector})) or vector(0)", "none", "text", **colours)


def _ranking() -> table.Panel:
    queries = {
        "A": "group by (asset, status, cause) (interwoven_asset_status)",
        "B": _TROUBLE,
        "C": "count by (asset) (group by (asset, id) (interwoven_alert_active))",
        "D": "max by (asset) (interwoven_asset_score)",
        "E": "min by (asset) (interwoven_asset_coverage_ratio)",
        "F": "min by (asset) (interwoven_asset_learning_progress_ratio)",
        "G": "min by (asset) (interwoven_asset_silence_seconds)",
    }
    columns = {"asset": "Asset", "status": "Status", "cause": "Cause", "Value #C": "Incidents", "Value #D": "Score"}
    columns |= {"Value #E": "Coverage", "Value #F": "Learned", "Value #G": "Silent for", "Value #B": "Trouble"}
    about = "Critical incidents first, then other incidents, then degraded or silent assets, then by score."
    return (
        parts.listing("Assets by trouble", about, queries, columns, 24, 14)
        .filterable(True)
        .sort_by([common.TableSortByFieldState().display_name("Trouble").desc(True)])
        .override_by_name("Asset", parts.links_to_assets())
        .override_by_name("Status", parts.coloured(parts.STATUS_COLOURS))
        .override_by_name("Score", parts.graded(2, "green", red=1))
        .override_by_name("Trouble", properties({"decimals": 1}))
        .override_by_regexp("Coverage|Learned", parts.percent())
        .override_by_name("Silent for", properties({"unit": "s", "decimals": 0}))
    )


def _scores() -> timeseries.Panel:
    about = "The ten assets that went highest in this time. Above 1 is abnormal."
    panel = parts.highest_scores("Highest scores", about, "asset", "interwoven_asset_score")
    link = parts.asset_link("__field.labels.asset")
    return panel.data_links([dashboard.DashboardLink(link["title"]).url(link["url"])])
