"""Times programs on the same messages, one at a time, by the CPU seconds of their whole process."""

import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.feed import START, Feed, Shape
from benchmarks.programs import PATIENCE_SECONDS, ROOT, free_ports, publish, scrape
from interwoven.producers.topics import create_topics, delete_topics
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import SECOND, format_time


class Course(NamedTuple):
    assets: int
    shape: Shape
    learning_frames: int  # Untimed. HalfSpaceTrees scores nothing in its first 250 rows.
    lap_frames: int


def rates(bootstrap: str, contestant: str, course: Course, laps: int) -> list[float]:
    """Messages for each CPU second, in each lap. The program is paused while a lap's messages are published."""
    settings = Settings(bootstrap=bootstrap, topic_prefix=f"bench-{contestant}-{course.assets}-{course.shape}")
    create_topics(settings)
    feed, [port] = Feed(course.assets), free_ports(1)
    sent = publish(settings, feed.messages(course.learning_frames + 50, "rows"))
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(_command(contestant, settings, course, port), cwd=ROOT, stdout=log, stderr=log)
        try:
            _wait_for(sent, process, port)
            found = []
            for _ in range(laps):
                process.suspend()
                before, lap = (
                    sum(process.cpu_times()[:2]),
                    publish(settings, feed.messages(course.lap_frames, course.shape)),
                )
                process.resume()
                _wait_for(sent := sent + lap, process, port)
                found.append(lap / (sum(process.cpu_times()[:2]) - before))
            if contestant == "worker":
                _check_it_did_the_work(port, course)
            return found
        except RuntimeError as error:
            log.seek(0)
            raise SystemExit(f"{contestant}: {error}\n{log.read()[-2000:]}") from None
        finally:
            process.kill()
            process.wait()
            delete_topics(settings)


def _command(contestant: str, settings: Settings, course: Course, port: int) -> list[str]:
    if contestant != "worker":
        return [
            sys.executable,
            "-m",
            "benchmarks.peers",
            contestant,
            str(settings.bootstrap),
            settings.topics.readings,
            str(port),
        ]
    until = format_time(START + course.learning_frames * SECOND)
    flags = [f"--bootstrap={settings.bootstrap}", f"--topic-prefix={settings.topic_prefix}", f"--metrics-port={port}"]
    return [sys.executable, "-m", "interwoven", "worker", *flags, f"--learn-until={until}"]


def _wait_for(messages: int, process: psutil.Popen, port: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):  # It is not serving yet.
            if scrape(port, "interwoven_messages_total")[0].value >= messages:
                return
        time.sleep(0.25)
    raise RuntimeError(f"did not get through {messages:,} messages")


def _check_it_did_the_work(port: int, course: Course) -> None:
    monitored = sum(one.labels["status"] == "monitoring" for one in scrape(port, "interwoven_asset_status"))
    rejected = sum(one.value for one in scrape(port, "interwoven_rejected_total"))
    if monitored != course.assets or rejected:
        raise RuntimeError(f"monitored {monitored} of {course.assets} assets and rejected {rejected:.0f} messages")
