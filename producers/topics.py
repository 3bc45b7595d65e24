"""Creates, verifies and deletes the topics."""

from contextlib import closing, suppress
from typing import Any

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource
from kafka.errors import TopicAlreadyExistsError

from interwoven.producers.client import connect, explained, partition_counts
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

# Divides evenly among 1, 2, 3, 4, 6 or 12 workers.
DEFAULT_PARTITIONS = 12


def create_topics(settings: Settings, partitions: int | None = None) -> dict[str, tuple[int, bool]]:
    """Create the missing topics and verify the others. Returns each one's partition count and whether it is new."""
    topics, configs = settings.topics, settings.topics.configs()
    with closing(connect(KafkaAdminClient, settings)) as admin, explained("creating the topics"):
        existing = partition_counts(admin, topics)
        count = partitions or existing.get(topics.readings, DEFAULT_PARTITIONS)
        for topic in (topics.readings, topics.state):
            if existing.get(topic, count) != count:
                reason = "changing the count would move assets away from their history"
                raise InterwovenError(f"{topic} has {existing[topic]} partitions, not {count}: {reason}")
        for topic in existing:
            _verify_cleanup(admin, topic, configs[topic]["cleanup.policy"])
        replicas = min(len(admin.describe_cluster()["brokers"]), 3)
        sizes = {topic: count if topic in (topics.readings, topics.state, topics.summaries) else 1 for topic in topics}
        for topic in topics:
            if topic not in existing:
                new = {"num_partitions": sizes[topic], "replication_factor": replicas, "configs": configs[topic]}
                with suppress(TopicAlreadyExistsError):  # Another replica got there first.
                    admin.create_topics({topic: new})
        admin.wait_for_topics(list(topics))
    return {topic: (existing.get(topic, sizes[topic]), topic not in existing) for topic in topics}


def delete_topics(settings: Settings) -> None:
    with closing(connect(KafkaAdminClient, settings)) as admin, explained("deleting the topics"):
        admin.delete_topics(list(settings.topics))


def _verify_cleanup(admin: Any, topic: str, wanted: str) -> None:
    described = admin.describe_configs([ConfigResource("topic", topic, ["cleanup.policy"])], config_filter="all")
    policy = described["topic"][topic]["cleanup.policy"]["value"]
    if policy != wanted:
        raise InterwovenError(f"{topic} has cleanup.policy={policy}, which would lose data: set it to {wanted}")
