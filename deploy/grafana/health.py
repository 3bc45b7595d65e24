"""The pipeline itself."""

from grafana_foundation_sdk.builders import dashboard

from deploy.grafana import parts
from deploy.grafana.parts import chart, figure

_OF_WORKERS = "and on (job, instance) interwoven_assets"


def _rate(counter: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(interwoven_{counter}_total[$__rate_interval]))"


def health() -> dashboard.Dashboard:
    board = parts.board("health", "pipeline health", "Whether the workers and routers keep up, and lose nothing.")
    losses = "sum(interwoven_state_losses_total + interwoven_skipped_messages_total)"
    saved = "interwoven_partition_checkpoint_timestamp_seconds"
    for panel in (
        figure("Workers", "Those that answer a scrape.", "count(interwoven_assets) or vector(0)", base="red", green=1),
        figure("Lag", "Under 2 s is keeping up.", "max(interwoven_consumer_lag_seconds)", "s", "green", orange=120),
        figure("Stalled", "Partitions that do not advance.", "sum(interwoven_partition_stalled)", base="green", red=1),
        figure("Failures", "Exceptions contained since each start.", "sum(interwoven_failures_total)", orange=1),
        figure("Losses", "Saved state and readings missed since each start.", losses, base="green", red=1),
        figure("Not shown", "Assets past a limit on series.", "sum(interwoven_assets_omitted)", orange=1),
        chart(
            "Lag",
            "Every message that arrived longer ago than this has been processed.",
            "s",
            {"partition {{partition}}": "max by (partition) (interwoven_consumer_lag_seconds)"},
        ),
        chart(
            "Messages waiting",
            "For workers on the readings topic, and for routers on the plant's topics.",
            "short",
            {
                "workers": "sum(max by (partition) (interwoven_consumer_lag_messages))",
                "routers: {{topic}}": "sum by (topic) (max by (topic, partition) (interwoven_source_lag_messages))",
            },
        ),
        chart(
            "Throughput",
            "Messages a second. A router packs many of the plant's into one for the workers.",
            "mps",
            {"{{instance}}": _rate("messages", "instance"), "routers and bridges": _rate("source_messages")},
        ),
        chart(
            "Rejects",
            "Messages a second that were refused in whole or in part. They are on the rejected topic.",
            "mps",
            {
                "all at workers": _rate("rejected"),
                "{{reason}}": f"{_rate('rejected', 'reason')} > 0",
                "{{reason}} at the source": f"{_rate('source_rejected', 'reason')} > 0",
            },
        ),
        chart(
            "Handovers",
            "Partitions that workers took over, and those that are not yet live.",
            "none",
            {
                "taken over": "sum(interwoven_restores_total - (interwoven_restores_total offset 2m"
                " <= interwoven_restores_total or 0 * interwoven_restores_total))",
                "not live": 'count(interwoven_partition_status{status!="live"}) or vector(0)',
            },
        ),
        chart(
            "Assets on each worker", "They move with their partitions.", "none", {"{{instance}}": "interwoven_assets"}
        ),
        chart(
            "Age of checkpoints",
            "A crash replays what came since. A partition with no new messages is not saved again.",
            "s",
            {"partition {{partition}}": f"time() - max by (partition) ({saved})"},
        ),
        chart("Checkpoint traffic", "Before compression.", "Bps", {"written": _rate("checkpoint_bytes")}),
        chart(
            "CPU",
            "A worker uses one core at most: start another well before 100%.",
            "percentunit",
            {"{{instance}}": f"rate(process_cpu_seconds_total[$__rate_interval]) {_OF_WORKERS}"},
        ),
        chart("Memory", "Of each worker.", "bytes", {"{{instance}}": f"process_resident_memory_bytes {_OF_WORKERS}"}),
    ):
        board.with_panel(panel.min(0))
    return board
