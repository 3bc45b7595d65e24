"""One asset in detail."""

from grafana_foundation_sdk.builders import common, dashboard, nodegraph, stat, statetimeline, timeseries
from grafana_foundation_sdk.models import dashboard as models

from deploy.grafana import across, parts, siblings
from deploy.grafana.parts import chart, figure, listing, placed, properties, series

# Nothing is special between backticks, and the variables offer no name that has one. Grafana's own escaping of quotes
# and backslashes differs between versions.
_ASSET = "asset=`${asset:raw}`"
_OWN = f"{{{_ASSET}}}"
_SENSOR = f"{{{_ASSET}, sensor=`${{sensor:raw}}`}}"

_STATUSES = {**parts.STATUS_COLOURS, "incident": "red"}


def asset() -> dashboard.Dashboard:
    board = (
        parts.board("asset", "asset", "One asset: what its sensors read, what was expected, and what is suspected.")
        .with_variable(_names("asset", 'interwoven_asset_status{asset!~".*`.*"}'))
        .with_variable(_names("sensor", f'interwoven_sensor_value{{{_ASSET}, sensor!~".*`.*"}}'))
    )
    for panel in (
        _figure(
            "Score", "Its worst residual over its tolerance. Above 1 is abnormal.", "score", "none", "green", red=1
        ),
        _figure("Coverage", "Sensors that are learned and sound.", "coverage_ratio", "percentunit", "orange", green=1),
        _figure("Learned", "No alert is raised before this is full.", "learning_progress_ratio", "percentunit", "text"),
        _figure(
            "Silent for",
            "Since a message last reached Kafka.",
            "silence_seconds",
            "s",
            "green",
            orange=parts.SILENT_SECONDS,
        ),
        _figure("Step", "The time between frames.", "step_seconds", "s", "text"),
        figure(
            "Newest reading",
            "The time in it. The charts go by the time of the scrape.",
            f"1000 * max(interwoven_asset_last_reading_timestamp_seconds{_OWN})",
            "dateTimeFromNow",
        ),
        _timeline(),
        parts.incidents(_OWN, 18),
        listing(
            "Suspects",
            "Rank 1 is the likeliest cause. Click one to chart it.",
            {"A": f"sort(min by (sensor) (interwoven_alert_suspect{_OWN}))"},
            {"Value": "Rank", "sensor": "Sensor"},
            6,
            7,
        ).override_by_name("Sensor", _SENSOR_LINK),
        _band(),
        _residual(),
        _scores(),
        _graph(),
        listing(
            "Relations",
            "`x[t-3]` is the value three frames earlier. A provisional one raises no alert.",
            {"A": f"group by (sensor, form, provisional, equation) (interwoven_relation_info{_OWN})"},
            {"sensor": "Sensor", "form": "Form", "provisional": "Provisional", "equation": "Equation"},
            18,
            10,
        )
        .override_by_regexp("Sensor|Form|Provisional", properties({"custom.width": 150}))
        .override_by_name("Sensor", _SENSOR_LINK)
        .inspect(True),
        listing(
            "Not watched",
            "Up to ten sensors that are faulty, or too new to have been learned.",
            {"A": f"group by (sensor, cause) (interwoven_sensor_unwatched{_OWN})"},
            {"sensor": "Sensor", "cause": "Cause"},
            6,
            10,
        ),
        listing(
            "Mutual information",
            "What says most of each sensor, in any shape, and how many frames earlier. From 0 to 1.",
            {"A": f"sort_desc(max by (source, target, lag) (interwoven_dependency_information{_OWN}))"},
            {"target": "Sensor", "source": "Depends on", "lag": "Lag", "Value": "Strength"},
            24,
            8,
        ).override_by_name("Strength", properties({"decimals": 2})),
        across.influences(_OWN),
        across.risk(_OWN),
        siblings.value(_OWN).span(24),
    ):
        board.with_panel(panel)
    return board


_SENSOR_LINK = properties(
    {
        "links": [
            {
                "title": "Chart the sensor",
                "url": parts.asset_link("asset")["url"] + "&var-sensor=${__value.raw:percentencode}",
            }
        ]
    }
)


def _names(label: str, selector: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .label(label.capitalize())
        .datasource(parts.SOURCE)
        .query(f"label_values({selector}, {label})")
        .refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(models.VariableSort.NATURAL_ASC)
        .allow_custom_value(False)
    )


def _figure(title: str, about: str, metric: str, unit: str, base: str, **colours: float) -> stat.Panel:
    return figure(title, about, f"max(interwoven_asset_{metric}{_OWN})", unit, base, **colours)


def _timeline() -> statetimeline.Panel:
    """Each status is a number, of which the highest is shown."""
    selectors = [f'interwoven_asset_status{{{_ASSET}, status="{status}"}}' for status in parts.STATUS_COLOURS]
    numbered = [f"{number} * group({one})" for number, one in enumerate([*selectors, f"interwoven_alert_active{_OWN}"])]
    results = {str(at): models.ValueMappingResult(*pair) for at, pair in enumerate(_STATUSES.items())}
    return (
        placed(statetimeline.Panel(), "Status", "A gap is a time when no worker showed the asset.", 24, 4)
        .with_target(series("A", " or ".join(reversed(numbered)), "status"))
        .mappings([models.ValueMap(results)])
        .color_scheme(dashboard.FieldColor().mode(models.FieldColorModeId.FIXED).fixed_color("gray"))
        .legend(common.VizLegendOptions().show_legend(False))
    )


def _of_sensor(metric: str) -> str:
    return f"avg(interwoven_sensor_{metric}{_SENSOR})"


def _banded(panel: timeseries.Panel, line: str) -> timeseries.Panel:
    def colour(name: str) -> dict[str, object]:
        return {"color": {"mode": "fixed", "fixedColor": name}}

    edge = {"custom.lineWidth": 0, "custom.showPoints": "never", **colour("green")}
    return (
        panel.override_by_name("upper", properties(edge | {"custom.fillBelowTo": "lower", "custom.fillOpacity": 20}))
        .override_by_name("lower", properties(edge))
        .override_by_name("expected", properties(colour("green")))
        .override_by_name(line, properties(colour("blue") | {"custom.lineWidth": 2}))
    )


def _band() -> timeseries.Panel:
    expected, tolerance = f"{_of_sensor('value')} - {_of_sensor('residual')}", _of_sensor("tolerance")
    lines = {"actual": _of_sensor("value"), "expected": expected}
    lines |= {"upper": f"{expected} + {tolerance}", "lower": f"{expected} - {tolerance}"}
    about = "The sensor chosen above, in its own units, as it was at each scrape. Outside the band is abnormal."
    return _banded(chart("Actual against expected: $sensor", about, "none", lines), "actual")


def _residual() -> timeseries.Panel:
    lines = {
        "residual": _of_sensor("residual"),
        "upper": _of_sensor("tolerance"),
        "lower": f"-{_of_sensor('tolerance')}",
    }
    about = "Actual less expected, in the sensor's units. While it is out, it may be a mean of 4 or 16 frames."
    return _banded(chart("Residual: $sensor", about, "none", lines), "residual")


def _scores() -> timeseries.Panel:
    about = "Residuals over their tolerances, for the ten sensors that went highest. Above 1 is abnormal."
    return parts.highest_scores("Sensors' scores", about, "sensor", f"interwoven_sensor_score{_OWN}").height(14)


def _graph() -> nodegraph.Panel:
    edges = f"max by (source, target) (interwoven_dependency_correlation{_OWN})"
    nodes = f'max by (id) (label_join(interwoven_sensor_score{_OWN}, "id", "", "sensor"))'
    about = "An arrow runs from an input to the sensor that it explains, with their correlation. A node has its score."
    return parts.graph("Dependencies", about, nodes, edges)
