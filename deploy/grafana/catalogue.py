"""Each dashboard's file."""

from typing import Any

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.asset import asset
from deploy.grafana.fleet import fleet
from deploy.grafana.health import health


def files() -> dict[str, str]:
    found = {}
    for make in (fleet, asset, health):
        board: Any = make().build()
        for number, panel in enumerate(board.panels or (), 1):
            panel.id_val = number
            if panel.type_val == "table" and panel.options:
                panel.options.footer = None  # Grafana has dropped it.
        for variable in board.templating.list_val or ():
            variable.auto = variable.auto_count = variable.auto_min = None  # Only for intervals.
        for link in board.links or ():
            link.placement = None  # In sight, and not in a menu.
        found[f"{make.__name__}.json"] = JSONEncoder(sort_keys=True, indent=2).encode(board) + "\n"
    return found
