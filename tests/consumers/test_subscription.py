from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from msgspec import structs

from interwoven.consumers.subscription import Subscription
from interwoven.consumers.tally import Tally
from tests.programs import eventually


def assigned(member):
    member.poll(is_busy=False)
    return {number for change, number in member.changes if change == "assigned"}


def test_a_member_that_lost_its_partitions_keeps_none_from_one_that_joins_with_it(cluster):
    cluster.create_topics(4)
    settings = structs.replace(cluster.settings, session_timeout="4s")
    with closing(Subscription(settings, Tally())) as first, closing(Subscription(settings, Tally())) as second:
        assert eventually(lambda: assigned(first)) == {0, 1, 2, 3}
        first.changes.clear()
        # As when Kafka no longer knows it. Both joins then wait for its old session to end, and so end together.
        first._consumer._coordinator.reset_generation()
        with ThreadPoolExecutor(2) as threads:
            shares = list(threads.map(lambda member: eventually(lambda: assigned(member), 30), (first, second)))
    assert sorted(number for share in shares for number in share) == [0, 1, 2, 3]
