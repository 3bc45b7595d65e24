"""The newest messages of some topics, read without a group so that nothing is written."""

import time
from contextlib import closing
from typing import Any

from kafka import TopicPartition

from interwoven.producers.client.connecting import CONNECT_SECONDS, explained
from interwoven.producers.client.polling import open_consumer
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings


def newest_messages(settings: Settings, topics: list[str], count: int) -> list[Any]:
    with closing(open_consumer(settings, None)) as consumer, explained("reading the topics"):
        partitions = []
        for topic in topics:
            if not (numbers := consumer.partitions_for_topic(topic)):
                raise InterwovenError(f"there is no topic {topic}, or this user may not see it")
            partitions += [TopicPartition(topic, number) for number in numbers]
        starts, ends = consumer.beginning_offsets(partitions), consumer.end_offsets(partitions)
        consumer.assign(left := [one for one in partitions if ends[one] > starts[one]])
        for one in left:
            consumer.seek(one, max(ends[one] - count - 1, starts[one]))  # The last offset may be a transaction's.
        found, deadline = [], time.monotonic() + CONNECT_SECONDS
        while left and time.monotonic() < deadline:
            for one, records in consumer.poll(timeout_ms=200).items():
                found += [(ends[one] - record.offset, record) for record in records if record.offset < ends[one]]
            left = [one for one in left if consumer.position(one) < ends[one]]
    newest = (record for _, record in sorted(found, key=lambda pair: pair[0])[:count])
    return sorted(newest, key=lambda record: (record.topic, record.partition, record.offset))
