"""Learns how an asset's sensors depend on one another, and alerts when a relation breaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from interwoven.api.detector import RelationDetector
    from interwoven.api.discover import discover
    from interwoven.api.influence import influences
    from interwoven.api.mic import mic
    from interwoven.api.monitor import Monitor
    from interwoven.api.sparse import SparseFit, fit_sparse
    from interwoven.pipeline.cascades.model import InfluenceModel
    from interwoven.pipeline.relations.model import Model, Relation
    from interwoven.producers.publisher import Publisher
    from interwoven.schemas.alert import Alert
    from interwoven.schemas.errors import InterwovenError

__all__ = [
    "Alert",
    "InfluenceModel",
    "InterwovenError",
    "Model",
    "Monitor",
    "Publisher",
    "Relation",
    "RelationDetector",
    "SparseFit",
    "discover",
    "fit_sparse",
    "influences",
    "mic",
]

# Imported on first use, so that the command line starts without numba and pandas.
_HOMES = {
    "Alert": "schemas.alert",
    "InfluenceModel": "pipeline.cascades.model",
    "InterwovenError": "schemas.errors",
    "Model": "pipeline.relations.model",
    "Monitor": "api.monitor",
    "Publisher": "producers.publisher",
    "Relation": "pipeline.relations.model",
    "RelationDetector": "api.detector",
    "SparseFit": "api.sparse",
    "discover": "api.discover",
    "fit_sparse": "api.sparse",
    "influences": "api.influence",
    "mic": "api.mic",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'interwoven' has no attribute {name!r}")
    return getattr(import_module(f"interwoven.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
