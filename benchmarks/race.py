"""Times programs on the same messages, one at a time, by the CPU seconds of their whole process."""

import sys
import tempfile
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.feed import SENSORS, START, Feed, Shape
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
    onward = Settings(bootstrap=bootstrap, topic_prefix=f"{settings.topic_prefix}-onward")
    made = [settings, onward] if contestant in ("router", "relay") else [settings]
    for one in made:
        create_topics(one)
    feed, [port] = Feed(course.assets), free_ports(1)
    counter = "interwoven_source_messages_total" if contestant == "router" else "interwoven_messages_total"
    sent = publish(
        settings, feed.messages(course.learning_frames + 50, "narrow" if course.shape == "narrow" else "rows")
    )
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(_command(contestant, settings, onward, course, port), cwd=ROOT, stdout=log, stderr=log)
        try:
            _wait_for(sent, counter, process, port)
            found = []
            for _ in range(laps):
                process.suspend()
                before, lap = (
                    sum(process.cpu_times()[:2]),
                    publish(settings, feed.messages(course.lap_frames, course.shape)),
                )
                process.resume()
                _wait_for(sent := sent + lap, counter, process, port)
                found.append(lap / (sum(process.cpu_times()[:2]) - before))
            if contestant == "worker":
                _check_it_did_the_work(port, course)
            elif contestant == "router":
                _check_it_sent_everything(port, sent * (1 if course.shape == "narrow" else len(SENSORS)))
            return found
        except RuntimeError as error:
            log.seek(0)
            raise SystemExit(f"{contestant}: {error}\n{log.read()[-2000:]}") from None
        finally:
            process.kill()
            process.wait()
            for one in made:
                delete_topics(one)


def _command(contestant: str, settings: Settings, onward: Settings, course: Course, port: int) -> list[str]:
    bootstrap, topic = str(settings.bootstrap), settings.topics.readings
    program, flags = [sys.executable, "-m", "interwoven"], [f"--bootstrap={bootstrap}", f"--metrics-port={port}"]
    if contestant == "worker":
        until = format_time(START + course.learning_frames * SECOND)
        return [*program, "worker", *flags, f"--topic-prefix={settings.topic_prefix}", f"--learn-until={until}"]
    if contestant == "router":
        preset = "narrow" if course.shape == "narrow" else "wide"
        return [*program, "route", topic, *flags, f"--topic-prefix={onward.topic_prefix}", f"--preset={preset}"]
    topics = [topic, onward.topics.readings] if contestant == "relay" else [topic]
    return [sys.executable, "-m", "benchmarks.peers", contestant, str(port), bootstrap, *topics]


def _wait_for(messages: int, counter: str, process: psutil.Popen, port: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):  # It is not serving yet.
            if scrape(port, counter)[0].value >= messages:
                return
        time.sleep(0.25)
    raise RuntimeError(f"did not get through {messages:,} messages")


def _check_it_did_the_work(port: int, course: Course) -> None:
    monitored = sum(one.labels["status"] == "monitoring" for one in scrape(port, "interwoven_asset_status"))
    rejected = sum(one.value for one in scrape(port, "interwoven_rejected_total"))
    if monitored != course.assets or rejected:
        raise RuntimeError(f"monitored {monitored} of {course.assets} assets and rejected {rejected:.0f} messages")


def _check_it_sent_everything(port: int, readings: int) -> None:
    if (sent := scrape(port, "interwoven_source_readings_total")[0].value) != readings:
        raise RuntimeError(f"sent on {sent:,.0f} of {readings:,} readings")
