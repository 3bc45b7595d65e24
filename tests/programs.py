"""Runs the real programs: the command line, workers and Prometheus, and an ordinary Kafka client beside them."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import confluent_kafka
import pytest
from prometheus_client.parser import text_string_to_metric_families

from interwoven.producers.topics import create_topics
from interwoven.schemas.settings import Settings

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "interwoven"]

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell ignores it for a test run in the background.


def require(program, what):
    if not shutil.which(program):
        pytest.skip(f"install {what}")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def interwoven(*arguments, check=True, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def eventually(look, seconds=90):
    """The first true result of `look`, which may fail to connect meanwhile."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if found := look():
                return found
        except OSError:
            pass
        time.sleep(0.1)
    raise AssertionError(f"not within {seconds} s")


def get(port, path):
    with _direct.open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
        return response.read().decode()


def samples(text, name):
    return [one for family in text_string_to_metric_families(text) for one in family.samples if one.name == name]


class Broker:
    def __init__(self, folder, port=None):
        require("java", "Java 17 or newer (apt-get install default-jre-headless)")
        require("mvn", "Maven (apt-get install maven)")
        free, controller = free_ports(2)
        self.port = port or free
        self._env = {"KAFKA_PORT": str(self.port), "KAFKA_CONTROLLER_PORT": str(controller), "KAFKA_DIR": str(folder)}

    def run(self, verb):
        command, env = [ROOT / "deploy/local/kafka.sh", verb], {**os.environ, **self._env}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=600)

    def __enter__(self):
        started = self.run("start")
        if started.returncode:
            self.run("stop")
            raise AssertionError(started.stderr)
        self.address = started.stdout.splitlines()[-1]
        return self

    def __exit__(self, *error):
        assert self.run("stop").returncode == 0


class Served:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def samples(self, name):
        return samples(get(self.port, "/metrics"), name)

    def total(self, name):
        return sum(sample.value for sample in self.samples(name))

    def query(self, expression):
        return json.loads(get(self.port, f"/api/v1/query?query={urllib.parse.quote(expression)}"))["data"]["result"]

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Cluster:
    def __init__(self, bootstrap, prefix, folder):
        self.settings = Settings(bootstrap=bootstrap, topic_prefix=prefix)
        self.topics, self.flags = self.settings.topics, ["--bootstrap", bootstrap, "--topic-prefix", prefix]
        self._folder, self._processes = folder, []

    def create_topics(self, partitions=2):
        create_topics(self.settings, partitions)

    def start(self, command):
        with (self._folder / f"process-{len(self._processes)}.log").open("w") as log:
            self._processes.append(
                subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, preexec_fn=_heed_ctrl_c)
            )
        return self._processes[-1]

    def worker(self, *flags):
        [port] = free_ports(1)
        worker = Served(self.start([*COMMAND, "worker", *self.flags, "--metrics-port", port, *flags]), port)
        eventually(lambda: get(port, "/readyz"))
        return worker

    def prometheus(self, worker):
        require("prometheus", "Prometheus (apt-get install prometheus)")
        [port], config = free_ports(1), self._folder / "prometheus.yml"
        job = {"job_name": "interwoven", "static_configs": [{"targets": [f"127.0.0.1:{worker.port}"]}]}
        config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
        flags = [f"--config.file={config}", f"--storage.tsdb.path={self._folder / 'tsdb'}"]
        return Served(self.start(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"]), port)

    def produce(self, messages):
        """Pairs of key and value, through librdkafka."""
        producer = confluent_kafka.Producer({"bootstrap.servers": self.settings.bootstrap, "enable.idempotence": True})
        for key, value in messages:
            producer.produce(self.topics.readings, value, key)
        assert producer.flush(60) == 0

    def consume(self, topic):
        """Everything on a topic, through librdkafka."""
        consumer = self._consumer("test")
        partitions = consumer.list_topics(topic, timeout=30).topics[topic].partitions
        starts = [confluent_kafka.TopicPartition(topic, number, 0) for number in partitions]
        count, found = sum(consumer.get_watermark_offsets(start, timeout=30)[1] for start in starts), []
        consumer.assign(starts)
        eventually(lambda: found.extend(consumer.consume(count or 1, 0.2)) or len(found) >= count)
        consumer.close()
        return found

    def committed(self, partitions=2):
        consumer = self._consumer(f"{self.settings.topic_prefix}.workers")
        asked = [confluent_kafka.TopicPartition(self.topics.readings, number) for number in range(partitions)]
        offsets = [partition.offset for partition in consumer.committed(asked, timeout=30) if partition.offset >= 0]
        consumer.close()
        return offsets

    def alerts(self):
        return interwoven("alerts", *self.flags, "--json").stdout

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _consumer(self, group):
        options = {"bootstrap.servers": self.settings.bootstrap, "group.id": group, "enable.auto.commit": False}
        return confluent_kafka.Consumer(options)
