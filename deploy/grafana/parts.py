"""What the dashboards share."""

from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, nodegraph, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = kinds.DataSourceRef(type_val="prometheus", uid="${datasource}")

STATUS_COLOURS = {"monitoring": "green", "learning": "blue", "off": "gray", "muted": "purple", "degraded": "orange"}
# An asset is shown as silent after ten minutes.
SILENT_SECONDS = 600


def board(uid: str, title: str, about: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("interwoven").type(models.DashboardLinkType.DASHBOARDS).tags(["interwoven"])
    return (
        dashboard.Dashboard(f"interwoven: {title}")
        .uid(f"interwoven-{uid}")
        .description(about)
        .tags(["interwoven"])
        .time("now-6h", "now")
        .refresh("30s")
        .tooltip(models.DashboardCursorSync.CROSSHAIR)
        .link(others.keep_time(True).include_vars(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    )


def placed[P](panel: P, title: str, about: str, span: int, height: int) -> P:
    """The builders have these methods in common, but no base class that says so."""
    builder: Any = panel
    builder.title(title).description(about).datasource(SOURCE).span(span).height(height)
    return panel


def series(name: str, expression: str, legend: str = "__auto") -> prometheus.Dataquery:
    return prometheus.Dataquery().ref_id(name).datasource(SOURCE).expr(expression).legend_format(legend).range()


def rows(name: str, expression: str) -> prometheus.Dataquery:
    return (
        prometheus.Dataquery().ref_id(name).datasource(SOURCE).expr(expression).format(PromQueryFormat.TABLE).instant()
    )


def steps(base: str, **colours: float) -> dashboard.ThresholdsConfig:
    """Each colour is from its value up."""
    above = [models.Threshold(value, colour) for colour, value in colours.items()]
    return (
        dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps([models.Threshold(None, base), *above])
    )


def figure(
    title: str, about: str, expression: str, unit: str = "none", base: str = "text", **colours: float
) -> stat.Panel:
    query = prometheus.Dataquery().ref_id("A").datasource(SOURCE).expr(expression).instant()
    return (
        placed(stat.Panel(), title, about, 4, 4)
        .with_target(query)
        .unit(unit)
        .thresholds(steps(base, **colours))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def chart(title: str, about: str, unit: str, lines: dict[str, str], span: int = 12) -> timeseries.Panel:
    """`lines` has the expression for each legend."""
    legend = common.VizLegendOptions().show_legend(True).placement(kinds.LegendPlacement.BOTTOM)
    tooltip = common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI).sort(kinds.SortOrder.DESCENDING)
    panel = placed(timeseries.Panel(), title, about, span, 8).unit(unit).legend(legend).tooltip(tooltip)
    for name, (label, expression) in zip("ABCDEF", lines.items(), strict=False):
        panel.with_target(series(name, expression, label))
    return panel


def highest_scores(title: str, about: str, label: str, selector: str) -> timeseries.Panel:
    """A line for each of the ten that went highest in the time shown."""
    highest = f"topk(10, max by ({label}) (max_over_time({selector}[$__range] @ end())))"
    lines = {"{{" + label + "}}": f"max by ({label}) (max_over_time({selector}[$__rate_interval])) and {highest}"}
    limit = common.GraphThresholdsStyleConfig().mode(kinds.GraphThresholdsStyleMode.DASHED)
    panel = chart(title, about, "none", lines)
    return panel.thresholds(steps("transparent", red=1)).thresholds_style(limit).min(0).axis_soft_max(1.2)


def listing(
    title: str, about: str, queries: dict[str, str], columns: dict[str, str], span: int, height: int
) -> table.Panel:
    """Series that agree in their labels share a row. `columns` has the title of each field to show."""
    panel = placed(table.Panel(), title, about, span, height).no_value("–")
    for name, expression in queries.items():
        panel.with_target(rows(name, expression))
    order = {name: at for at, name in enumerate(columns)}
    return panel.transformations(
        [
            transformation("merge"),
            transformation("filterFieldsByName", include={"names": list(columns)}),
            transformation("organize", indexByName=order, renameByName=columns),
        ]
    )


def ends(edges: str) -> str:
    """A zero for each node of these edges."""
    return " or ".join(f'0 * group by (id) (label_join({edges}, "id", "", "{end}"))' for end in ("source", "target"))


def graph(title: str, about: str, nodes: str, edges: str) -> nodegraph.Panel:
    """The panel knows its frames by the queries' names, and fails on an edge whose node is lacking."""
    copy = {"mode": "reduceRow", "reduce": {"reducer": "last"}, "timeSeries": False}  # A rename changes only the title.
    return (
        placed(nodegraph.Panel(), title, about, 12, 14)
        .with_target(rows("nodes", f'label_join({nodes} or {ends(edges)}, "title", "", "id")'))
        .with_target(rows("edges", f'label_join({edges}, "id", " → ", "source", "target")'))
        .with_transformation(transformation("calculateField", alias="mainstat", **copy))
    )


def transformation(name: str, **options: Any) -> models.DataTransformerConfig:
    return models.DataTransformerConfig(name, options=options)


def properties(values: dict[str, Any]) -> list[models.DynamicConfigValue]:
    return [models.DynamicConfigValue(name, value) for name, value in values.items()]


def coloured(colours: dict[str, str]) -> list[models.DynamicConfigValue]:
    mapping = models.ValueMap({word: models.ValueMappingResult(color=colour) for word, colour in colours.items()})
    return properties({"mappings": [mapping], "custom.cellOptions": {"type": "color-text"}})


def graded(decimals: int, base: str, **colours: float) -> list[models.DynamicConfigValue]:
    """A number whose colour goes by its size."""
    scale = {"thresholds": steps(base, **colours).build(), "custom.cellOptions": {"type": "color-text"}}
    return properties({"decimals": decimals, **scale})


def percent(decimals: int = 0) -> list[models.DynamicConfigValue]:
    return properties({"unit": "percentunit", "decimals": decimals})


def asset_link(field: str) -> dict[str, str]:
    url = f"/d/interwoven-asset?var-asset=${{{field}:percentencode}}&${{datasource:queryparam}}&${{__url_time_range}}"
    return {"title": "Open the asset", "url": url}


def links_to_assets() -> list[models.DynamicConfigValue]:
    """For a column of assets' names."""
    return properties({"links": [asset_link("__value.raw")]})


def sorted_by(panel: table.Panel, column: str, descending: bool = True) -> table.Panel:
    order = common.TableSortByFieldState().display_name(column).desc(descending)
    return panel.sort_by([order]).override_by_regexp("Asset|Source|Origin|Follows", links_to_assets())


def incidents(selector: str, span: int) -> table.Panel:
    expression = (
        f"group by (asset, id, kind, acknowledged, summary, regime) (interwoven_alert_info{selector})"
        f" * on (asset, id) group_left (severity) group by (asset, id, severity) (interwoven_alert_active{selector})"
    )
    columns = {
        name: name.capitalize() for name in ("asset", "severity", "kind", "summary", "regime", "acknowledged", "id")
    }
    about = "One row for each fault. `interwoven asset ack` or `accept` takes its id."
    panel = listing("Open incidents", about, {"A": expression}, columns, span, 7).no_value("None")
    for name in ("Asset", "Severity", "Kind", "Acknowledged", "Id"):
        panel.override_by_name(name, properties({"custom.width": 150}))
    return panel.override_by_name("Severity", coloured({"critical": "red", "warning": "orange"})).override_by_name(
        "Asset", links_to_assets()
    )
