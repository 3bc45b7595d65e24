"""Serves /metrics and the health endpoints."""

import socket
from collections.abc import Callable, Iterable
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.registry import Collector

from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings


def registry_with(*collectors: Collector) -> CollectorRegistry:
    """And with the process's own series."""
    registry = CollectorRegistry(auto_describe=True)
    ProcessCollector(registry=registry)
    for collector in collectors:
        registry.register(collector)
    return registry


class _QuietHandler(WSGIRequestHandler):
    timeout = 30  # Seconds, so that a client that says nothing does not hold a thread.

    def log_message(self, format: str, *args: Any) -> None:
        pass


class MetricsServer(ThreadingMixIn, WSGIServer):
    """Takes its port at once, so that a clash shows before any other work, and answers from `start` on."""

    daemon_threads = True

    def __init__(self, settings: Settings) -> None:
        host, port = settings.metrics_host, settings.metrics_port
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _QuietHandler)
        except OSError as error:
            advice = "choose another with --metrics-port or --metrics-host"
            raise InterwovenError(f"cannot serve metrics on {host}:{port}: {error.strerror}; {advice}") from None
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/metrics"
        self._thread = Thread(target=self.serve_forever, args=(0.1,), name="metrics", daemon=True)

    def start(
        self,
        registry: CollectorRegistry,
        is_ready: Callable[[], bool] = lambda: True,
        is_live: Callable[[], bool] = lambda: True,
    ) -> None:
        metrics = make_wsgi_app(registry)

        def answer(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
            match request["PATH_INFO"]:
                case "/metrics":
                    return metrics(request, respond)  # type: ignore[no-any-return]
                case "/readyz" if not is_ready():
                    status, text = "503 Service Unavailable", "not connected to Kafka, or not in the consumer group"
                case "/healthz" if not is_live():
                    status, text = "503 Service Unavailable", "it has messages to read and does not advance"
                case "/healthz" | "/readyz":
                    status, text = "200 OK", "ok"
                case _:
                    status, text = "404 Not Found", "try /metrics, /healthz or /readyz"
            respond(status, [("Content-Type", "text/plain")])
            return [f"{text}\n".encode()]

        self.set_app(answer)
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()
