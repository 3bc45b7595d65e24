"""The `bootstrap` setting: where the brokers are, and how to reach them. It never holds a secret.

[PROTOCOL://][USER@]HOST:PORT[,HOST:PORT…][?KEY=VALUE&…]
"""

from typing import NamedTuple
from urllib.parse import unquote

from interwoven.schemas.errors import InterwovenError

PROTOCOLS = ("plaintext", "ssl", "sasl_plaintext", "sasl_ssl")
MECHANISMS = ("plain", "scram-sha-256", "scram-sha-512")

PASSWORD_VARIABLE = "INTERWOVEN_PASSWORD"
KEY_PASSWORD_VARIABLE = "INTERWOVEN_KEY_PASSWORD"
MQTT_PASSWORD_VARIABLE = "INTERWOVEN_MQTT_PASSWORD"
REGISTRY_PASSWORD_VARIABLE = "INTERWOVEN_REGISTRY_PASSWORD"
SECRET_VARIABLES = (PASSWORD_VARIABLE, KEY_PASSWORD_VARIABLE, MQTT_PASSWORD_VARIABLE, REGISTRY_PASSWORD_VARIABLE)

_TLS_KEYS = ("ca", "cert", "key", "key_password_file")
_SASL_KEYS = ("mechanism", "password_file")


class Connection(NamedTuple):
    servers: list[str]
    protocol: str
    user: str
    mechanism: str = "scram-sha-512"
    password_file: str | None = None
    ca: str | None = None
    cert: str | None = None
    key: str | None = None
    key_password_file: str | None = None
    version: str = "5"  # Of MQTT.

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith(("ssl", "mqtts"))

    @property
    def uses_sasl(self) -> bool:
        return self.protocol.startswith("sasl")


def parse_connection(text: str) -> Connection:
    """No message quotes the text, in case it has a password in it.

    >>> parse_connection("sasl_ssl://ann@a:9093, b:9093?mechanism=PLAIN")[:4]
    (['a:9093', 'b:9093'], 'sasl_ssl', 'ann', 'plain')
    """
    found, options = _split(text, "plaintext", PASSWORD_VARIABLE)
    if found.protocol not in PROTOCOLS:
        raise InterwovenError(f"the protocol must be one of {', '.join(PROTOCOLS)}")
    if found.uses_sasl != bool(found.user):
        raise InterwovenError("SASL needs both its protocol and a user, as in sasl_ssl://USER@HOST:PORT")
    allowed = [*(_TLS_KEYS if found.uses_tls else ()), *(_SASL_KEYS if found.uses_sasl else ())]
    if not options.keys() <= set(allowed):
        raise InterwovenError(f"{found.protocol}:// takes {'only ' + ', '.join(allowed) if allowed else 'no options'}")
    if (mechanism := options.pop("mechanism", found.mechanism).lower()) not in MECHANISMS:
        raise InterwovenError(f"the mechanism must be one of {', '.join(MECHANISMS)}")
    if "key" in options and "cert" not in options:
        raise InterwovenError("a key needs its cert")
    return found._replace(mechanism=mechanism, **options)  # type: ignore[arg-type]


def parse_mqtt(text: str) -> Connection:
    """mqtt://[USER@]HOST[:PORT][?KEY=VALUE&…], or mqtts:// for TLS."""
    found, options = _split(text, "mqtt", MQTT_PASSWORD_VARIABLE)
    if found.protocol not in ("mqtt", "mqtts") or len(found.servers) != 1:
        raise InterwovenError("the MQTT broker must be like mqtt://HOST:PORT or mqtts://HOST:PORT")
    allowed = [*(_TLS_KEYS if found.uses_tls else ()), "password_file", "version"]
    if not options.keys() <= set(allowed) or options.get("version", "5") not in ("5", "3.1.1"):
        raise InterwovenError(f"{found.protocol}:// takes only {', '.join(allowed)}, which is 5 or 3.1.1")
    return found._replace(**options)  # type: ignore[arg-type]


def _split(text: str, protocol: str, variable: str) -> tuple[Connection, dict[str, str]]:
    protocol, rest = text.strip().split("://", 1) if "://" in text else (protocol, text)
    address, _, query = rest.partition("?")
    user, _, hosts = address.rpartition("@")
    options = {key: unquote(value) for key, _, value in (one.partition("=") for one in query.split("&") if one)}
    if ":" in user or "password" in options or ("@" in query and not user and "=" not in query.partition("@")[0]):
        raise InterwovenError(f"it must not hold a password: set {variable}, or add ?password_file=FILE")
    return Connection([host.strip() for host in hosts.rstrip("/").split(",")], protocol.lower(), unquote(user)), options
