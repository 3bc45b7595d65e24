"""Learns how an asset's sensors depend on one another, and alerts when a relation breaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from interwoven.api.agent import run_agent
    from interwoven.api.analysis import analyze
    from interwoven.api.detector import RelationDetector
    from interwoven.api.discover import discover
    from interwoven.api.influence import influences
    from interwoven.api.mic import mic
    from interwoven.api.monitor import Monitor
    from interwoven.api.sparse import SparseFit, fit_sparse
    from interwoven.pipeline.cascades.model import InfluenceModel
    from interwoven.pipeline.lexicon.fusion import fuse_pages
    from interwoven.pipeline.lexicon.standing import Analysis, Standing, score_siblings
    from interwoven.pipeline.relations.model import Model, Relation
    from interwoven.producers.publisher import Publisher
    from interwoven.schemas.alert import Alert
    from interwoven.schemas.errors import InterwovenError
    from interwoven.schemas.knowledge import Page

__all__ = [
    "Alert",
    "Analysis",
    "InfluenceModel",
    "InterwovenError",
    "Model",
    "Monitor",
    "Page",
    "Publisher",
    "Relation",
    "RelationDetector",
    "SparseFit",
    "Standing",
    "analyze",
    "discover",
    "fit_sparse",
    "fuse_pages",
    "influences",
    "mic",
    "run_agent",
    "score_siblings",
]

# Imported on first use, so that the command line starts without numba and pandas.
_HOMES = {
    "Alert": "schemas.alert",
    "Analysis": "pipeline.lexicon.standing",
    "InfluenceModel": "pipeline.cascades.model",
    "InterwovenError": "schemas.errors",
    "Model": "pipeline.relations.model",
    "Monitor": "api.monitor",
    "Page": "schemas.knowledge",
    "Publisher": "producers.publisher",
    "Relation": "pipeline.relations.model",
    "RelationDetector": "api.detector",
    "SparseFit": "api.sparse",
    "Standing": "pipeline.lexicon.standing",
    "analyze": "api.analysis",
    "discover": "api.discover",
    "fit_sparse": "api.sparse",
    "fuse_pages": "pipeline.lexicon.fusion",
    "influences": "api.influence",
    "mic": "api.mic",
    "run_agent": "api.agent",
    "score_siblings": "pipeline.lexicon.standing",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'interwoven' has no attribute {name!r}")
    return getattr(import_module(f"interwoven.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
