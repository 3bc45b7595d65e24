"""The client's options for TLS and SASL, with secrets from files or the environment."""

import os
import ssl
from pathlib import Path
from typing import Any

from interwoven.schemas.connection import KEY_PASSWORD_VARIABLE, PASSWORD_VARIABLE, Connection
from interwoven.schemas.errors import InterwovenError


def security_options(connection: Connection) -> dict[str, Any]:
    options: dict[str, Any] = {"security_protocol": connection.protocol.upper()}
    if connection.uses_tls:
        options["ssl_context"] = tls_context(connection)
    if connection.uses_sasl:
        if not (password := secret_of(connection.password_file, PASSWORD_VARIABLE)):
            raise InterwovenError(f"SASL needs a password: set {PASSWORD_VARIABLE}, or add ?password_file=FILE")
        options["sasl_mechanism"] = connection.mechanism.upper()
        options["sasl_plain_username"], options["sasl_plain_password"] = connection.user, password
    return options


def tls_context(connection: Connection) -> ssl.SSLContext:
    """The broker's certificate and name are always checked."""
    try:
        context = ssl.create_default_context(cafile=connection.ca)
    except OSError as error:
        raise InterwovenError(f"cannot use {connection.ca} as a PEM certificate: {error.strerror}") from None
    if connection.cert:
        # With no password at all, OpenSSL would ask for one on the terminal.
        password = secret_of(connection.key_password_file, KEY_PASSWORD_VARIABLE)
        try:
            context.load_cert_chain(connection.cert, connection.key, lambda: password)
        except OSError as error:
            advice = f"both must be PEM, and an encrypted key needs {KEY_PASSWORD_VARIABLE}"
            raise InterwovenError(f"cannot use {connection.cert} and its key ({error.strerror}): {advice}") from None
    return context


def secret_of(file: str | None, variable: str) -> str:
    if file is None:
        return os.environ.get(variable, "")
    try:
        return Path(file).read_text("utf-8-sig").rstrip("\r\n")
    except OSError as error:
        raise InterwovenError(f"cannot read the password in {file}: {error.strerror}") from None
    except ValueError:
        raise InterwovenError(f"the password in {file} is not UTF-8 text") from None
