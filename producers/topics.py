"""Creates, verifies and deletes the topics."""

from contextlib import closing, suppress

from kafka.errors import TopicAlreadyExistsError

from interwoven.producers.client.connecting import explained, open_admin
from interwoven.producers.client.looking import partition_counts, verify_cleanup
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings

# Divides evenly among 1, 2, 3, 4, 6 or 12 workers.
DEFAULT_PARTITIONS = 12


def create_topics(
    settings: Settings, partitions: int | None = None, replicas: int | None = None
) -> dict[str, tuple[int, bool]]:
    """Create the missing topics and verify the others. Returns each one's partition count and whether it is new."""
    topics, configs = settings.topics, settings.topics.configs()
    with closing(open_admin(settings)) as admin, explained("creating the topics"):
        existing = partition_counts(admin, topics)
        count = partitions or existing.get(topics.readings, DEFAULT_PARTITIONS)
        for topic in (topics.readings, topics.state):
            if existing.get(topic, count) != count:
                advice = "`interwoven topics grow` adds partitions and keeps the models"
                raise InterwovenError(f"{topic} has {existing[topic]} partitions, not {count}: {advice}")
        for topic in existing:
            verify_cleanup(admin, topic, configs[topic]["cleanup.policy"])
        sizes = {topic: count if topic in topics.aligned else 1 for topic in topics}
        if missing := [topic for topic in topics if topic not in existing]:
            replicas, safety = replication(len(admin.describe_cluster()["brokers"]), replicas)
            for topic in missing:
                new = {
                    "num_partitions": sizes[topic],
                    "replication_factor": replicas,
                    "configs": configs[topic] | safety,
                }
                with suppress(TopicAlreadyExistsError):  # Another process got there first.
                    admin.create_topics({topic: new})
            admin.wait_for_topics(missing)
    return {topic: (existing.get(topic, sizes[topic]), topic not in existing) for topic in topics}


def replication(brokers: int, replicas: int | None) -> tuple[int, dict[str, str]]:
    """From three replicas on, a write needs two of them: one broker may be down, and losing one loses nothing."""
    if replicas and replicas > brokers:
        raise InterwovenError(f"{replicas} replicas need as many brokers, and the cluster has {brokers}")
    replicas = replicas or min(brokers, 3)
    return replicas, {"min.insync.replicas": "2" if replicas >= 3 else "1", "unclean.leader.election.enable": "false"}


def delete_topics(settings: Settings) -> None:
    with closing(open_admin(settings)) as admin, explained("deleting the topics"):
        admin.delete_topics(list(settings.topics))
