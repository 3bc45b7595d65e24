"""What topics exist and how they are set up, which needs no admin rights."""

import logging
from collections.abc import Iterable
from typing import Any

from kafka.admin import ConfigResource
from kafka.errors import (
    TopicAuthorizationFailedError,
)

from interwoven.schemas.errors import InterwovenError

log = logging.getLogger(__name__)


def describe_topics(admin: Any, topics: Iterable[str]) -> dict[str, Any]:
    """Those of the topics that exist, by name."""
    described = {topic["name"]: topic for topic in admin.describe_topics(list(topics))}
    for name, topic in described.items():
        if topic["error_code"] == TopicAuthorizationFailedError.errno:
            raise InterwovenError(f"Kafka's ACLs give this user no rights on {name}")
    return {name: topic for name, topic in described.items() if topic["partitions"]}


def partition_counts(admin: Any, topics: Iterable[str], needed: bool = False) -> dict[str, int]:
    counts = {name: len(topic["partitions"]) for name, topic in describe_topics(admin, topics).items()}
    for topic in topics if needed else ():
        if topic not in counts:
            raise missing(topic)
    return counts


def verify_cleanup(admin: Any, topic: str, wanted: str) -> None:
    described = admin.describe_configs([ConfigResource("topic", topic, ["cleanup.policy"])], config_filter="all")
    if not (policy := described["topic"][topic].get("cleanup.policy")):
        log.warning("may not describe the configuration of %s, so cannot check for cleanup.policy=%s", topic, wanted)
    elif policy["value"] != wanted:
        raise InterwovenError(
            f"{topic} has cleanup.policy={policy['value']}, which would lose data: set it to {wanted}"
        )


def missing(topic: str) -> InterwovenError:
    advice = "check the prefix or the --config that names it, or run `interwoven topics create` first"
    return InterwovenError(f"the topic {topic} does not exist, or may not be seen: {advice}")
