"""Runs the real programs: the command line, workers and Prometheus, and an ordinary Kafka client beside them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import closing
from itertools import chain
from pathlib import Path

import confluent_kafka
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.programs import free_ports
from interwoven.api.remote import Remote
from interwoven.consumers.state.records import Contents
from interwoven.consumers.state.topics import Reader
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.snapshot import restore
from interwoven.producers.client.connecting import open_admin
from interwoven.producers.topics import create_topics
from interwoven.schemas.settings import Settings
from tests.feeds import state_of

ROOT = Path(__file__).resolve().parents[1]
COMMAND = [sys.executable, "-m", "interwoven"]

# A broker that lets sessions be short, and compacts as soon as it may.
HURRIED = "group.min.session.timeout.ms=2000\nlog.cleaner.backoff.ms=500\nlog.segment.delete.delay.ms=1000\n"

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell ignores it for a test run in the background.


def require(program, what):
    if not shutil.which(program):
        pytest.skip(f"install {what}")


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


def status_of(port, path):
    try:
        return get(port, path) and 200
    except urllib.error.HTTPError as error:
        return error.code


def samples(text, name):
    return [one for family in text_string_to_metric_families(text) for one in family.samples if one.name == name]


class Broker:
    def __init__(self, folder, port=None, properties=""):
        require("java", "Java 25")
        require("mvn", "Maven 3.10")
        free, controller = free_ports(2)
        self.controller = controller
        self.port = port or free
        self._env = {"KAFKA_PORT": str(self.port), "KAFKA_CONTROLLER_PORT": str(controller), "KAFKA_DIR": str(folder)}
        self.folder, self._env["KAFKA_PROPERTIES"] = folder, f"{folder}.properties"
        Path(self._env["KAFKA_PROPERTIES"]).write_text(HURRIED + properties.replace("CONTROLLER_PORT", str(controller)))

    def kill(self):
        os.kill(int((self.folder / "pid").read_text()), signal.SIGKILL)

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

    def log(self, *events):
        """The worker's whole lines so far, or those of these events."""
        lines = [json.loads(line) for line in self.process.log.read_text().split("\n")[:-1]]
        return [line for line in lines if not events or line.get("event") in events]

    def labelled(self, name, *labels):
        return {tuple(sample.labels[label] for label in labels): sample.value for sample in self.samples(name)}

    def monitored(self):
        return {sample.labels["asset"] for sample in self.samples("interwoven_asset_score")}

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

    def start(self, command, **settings):
        env = os.environ | {f"INTERWOVEN_{key.upper()}": str(value) for key, value in settings.items()}
        with (path := self._folder / f"process-{len(self._processes)}.log").open("w") as log:
            options = {"stdout": log, "stderr": log, "preexec_fn": _heed_ctrl_c, "env": env, "cwd": ROOT}
            process = subprocess.Popen(list(map(str, command)), **options)
        process.log = path
        self._processes.append(process)
        return process

    def worker(self, *flags, ready=True, flaw=None, **settings):
        """`flaw` names one of the ways in which tests/consumers/flawed.py breaks it."""
        program = [sys.executable, "-m", "tests.consumers.flawed", flaw] if flaw else COMMAND
        return self.serve([*program, "worker", *flags], ready, **settings)

    def serve(self, command, ready=True, **settings):
        [port] = free_ports(1)
        served = Served(self.start([*command, *self.flags, "--metrics-port", port], **settings), port)
        if ready:
            eventually(lambda: get(port, "/readyz"))
        return served

    def plant_topic(self, name="plant", partitions=1):
        topic = f"{self.settings.topic_prefix}-{name}"
        with self.admin() as admin:
            admin.create_topics({topic: {"num_partitions": partitions, "replication_factor": 1}})
            admin.wait_for_topics([topic])
        return topic

    def run(self, *arguments, **options):
        return interwoven(*arguments, *self.flags, **options)

    def admin(self):
        return closing(open_admin(self.settings))

    def held_and_written(self, topic):
        with closing(Reader(self.settings)) as reader:
            ends = reader.ends(topic, range(reader.partitions))
            return sum(len(records) for number in ends for records in reader.records(topic, number)), sum(ends.values())

    def saved_states(self):
        """Of each asset, from the checkpoints alone."""
        with closing(Remote(self.settings)) as remote:
            states = {}
            for number, manifest in remote.manifests.items():
                contents, roster = Contents(), Engine(self.settings).roster
                contents.add(chain(*remote.reader.records(self.topics.state, number)))
                for name, sections in manifest.assets.items():
                    states[name] = state_of(restore(roster, {key: contents.get(at) for key, at in sections.items()}))
            return states

    def prometheus(self, *served, **sections):
        require("prometheus", "Prometheus (apt-get install prometheus)")
        [port], config = free_ports(1), self._folder / "prometheus.yml"
        job = {"job_name": "interwoven", "static_configs": [{"targets": [f"127.0.0.1:{one.port}" for one in served]}]}
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config.write_text(json.dumps({"global": often, "scrape_configs": [job], **sections}))
        flags = [f"--config.file={config}", f"--storage.tsdb.path={self._folder / 'tsdb'}"]
        return Served(self.start(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}"]), port)

    def produce(self, messages, partition=-1, topic=None, **options):
        """Pairs of key and value, through librdkafka."""
        options |= {"bootstrap.servers": self.settings.bootstrap, "enable.idempotence": True}
        producer = confluent_kafka.Producer(options)
        for key, value in messages:
            producer.produce(topic or self.topics.readings, value, key, partition)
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
