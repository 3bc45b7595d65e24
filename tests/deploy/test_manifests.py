"""The image, Compose and Kubernetes, as far as that goes without an engine or a cluster."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from benchmarks.programs import free_ports
from interwoven.cli.fleet import AGENT_PORT
from tests.programs import COMMAND, ROOT, Served, eventually, get, require, status_of

DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
IMAGE_ENV = dict(pair.split("=") for pair in shlex.split(re.search(r"^ENV (.+)", DOCKERFILE, re.MULTILINE)[1]))


@pytest.fixture(scope="module")
def services():
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    require(program[0], "Docker Compose 2 or newer")
    if subprocess.run([*program, "version"], capture_output=True).returncode:
        pytest.skip("install Docker Compose 2 or newer")
    return json.loads(
        subprocess.check_output([*program, "-f", ROOT / "deploy/compose.yaml", "config", "--format=json"])
    )["services"]


@pytest.fixture(scope="module")
def objects():
    require("kustomize", "kustomize")
    built = subprocess.check_output(["kustomize", "build", ROOT / "deploy/kubernetes"])
    return {
        one["kind"] + " of the agent" * one["metadata"]["name"].endswith("fleet"): one
        for one in yaml.safe_load_all(built)
    }


def test_compose_listens_on_loopback_mounts_what_exists_and_finds_every_worker(services):
    assert {port["host_ip"] for one in services.values() for port in one.get("ports", ())} == {"127.0.0.1"}
    binds = [volume for one in services.values() for volume in one.get("volumes", ()) if volume["type"] == "bind"]
    assert {Path(volume["source"]).exists() for volume in binds} == {True}
    assert not {"ports", "container_name"} & services["worker"].keys()  # Either would allow only one.
    job, agent = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())["scrape_configs"]
    [found], exposed = job["dns_sd_configs"], int(re.search(r"EXPOSE (\d+)", DOCKERFILE)[1])
    assert (found["names"], found["type"], found["port"]) == (["worker"], "A", exposed)
    assert agent["static_configs"] == [{"targets": [f"fleet:{AGENT_PORT}"]}]


def test_the_commands_in_compose_lead_to_the_faults_that_it_promises(cluster, services):
    def command(name):
        assert services[name]["environment"].keys() == {"INTERWOVEN_BOOTSTRAP"}
        return services[name]["command"]

    cluster.run(*command("topics"))
    worker = cluster.serve([*COMMAND, *command("worker")])
    agent = cluster.serve([*COMMAND, *command("fleet")])
    cluster.run(*command("simulator"), "--duration=0", "--history=8.1d", "--start=2026-01-01")
    eventually(
        lambda: {"pump-2", "compressor-1"} <= {json.loads(line)["asset"] for line in cluster.alerts().splitlines()}
    )
    eventually(lambda: agent.total("interwoven_cascade_status") == 8)
    _, _, *check = services["worker"]["healthcheck"]["test"]
    asking = [sys.executable, *(part.replace("9464", str(worker.port)) for part in check)]
    assert subprocess.run(asking).returncode == 0
    assert (worker.stop(), subprocess.run(asking, capture_output=True).returncode) == (0, 1)


def test_the_manifests_fit_kubernetes_and_one_another(objects):
    for kind in ("Namespace", "ConfigMap", "Deployment", "Deployment of the agent", "PodDisruptionBudget"):
        kubernetes_validate.validate(objects[kind], "1.34", strict=True)
    deployment = objects["Deployment"]
    template, monitor = deployment["spec"]["template"], objects["PodMonitor"]["spec"]
    assert monitor["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
    assert monitor["podMetricsEndpoints"][0]["port"] == template["spec"]["containers"][0]["ports"][0]["name"]
    assert objects["ScaledObject"]["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert "replicas" not in deployment["spec"]  # Each apply would undo the scaling.


def test_a_worker_started_as_in_a_pod_answers_its_probes_and_the_scalers_query(cluster, objects, tmp_path):
    [container] = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    for name, text in objects["ConfigMap"]["data"].items():
        (tmp_path / name).write_text(text)
    cluster.create_topics()
    arguments = [one.replace(container["volumeMounts"][0]["mountPath"], str(tmp_path)) for one in container["args"]]
    worker = cluster.serve([*COMMAND, *arguments], password="unused")
    probes = [container[f"{name}Probe"]["httpGet"]["path"] for name in ("startup", "liveness", "readiness")]
    assert [status_of(worker.port, path) for path in probes] == [200] * 3
    query = objects["ScaledObject"]["spec"]["triggers"][0]["metadata"]["query"].replace("namespace=", "job=")
    prometheus = cluster.prometheus(worker)
    assert len(eventually(lambda: prometheus.query(query))) == 1


def test_the_agent_started_as_in_its_pod_answers_its_probes(cluster, objects, tmp_path):
    [container] = objects["Deployment of the agent"]["spec"]["template"]["spec"]["containers"]
    (tmp_path / "interwoven.toml").write_text(objects["ConfigMap"]["data"]["interwoven.toml"])
    cluster.create_topics()
    agent = cluster.serve([*COMMAND, *(one.replace("/etc/interwoven", str(tmp_path)) for one in container["args"])])
    assert [
        status_of(agent.port, container[f"{name}Probe"]["httpGet"]["path"]) for name in ("liveness", "readiness")
    ] == [200] * 2
    assert container["ports"] == [{"name": "metrics", "containerPort": AGENT_PORT}]


def test_the_local_stack_alerts_and_leaves_nothing_behind(cluster):
    require("prometheus", "Prometheus (apt-get install prometheus)")
    kafka, controller, port, agent, *workers = ports = free_ports(6)
    variables = [f"KAFKA_PORT={kafka}", f"KAFKA_CONTROLLER_PORT={controller}", f"PROMETHEUS_PORT={port}"]
    variables += [f"AGENT_PORT={agent}"]
    variables += [f"WORKER_PORTS={workers[0]} {workers[1]}", f"PATH={Path(sys.executable).parent}:{os.environ['PATH']}"]
    stack = Served(cluster.start(["env", *variables, ROOT / "deploy/local/stack.sh"]), port)
    try:
        eventually(lambda: stack.query('ALERTS{alertname="InterwovenIncident", asset="pump-2"}'), 180)
        eventually(lambda: len(stack.query("interwoven_assets > 0")) == 2)
        eventually(lambda: len(stack.query("interwoven_cascade_status")) == 8)
        assert "# Incident" in get(port, "/user/runbooks/incident.md")
    finally:
        stack.process.send_signal(signal.SIGINT)
        assert stack.process.wait(60) == 0
    for one in ports:
        with pytest.raises(OSError, match="refused"):
            get(one, "/")
