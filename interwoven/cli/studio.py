"""interwoven studio"""

import os
import socket
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from interwoven.cli.options import Config, load_settings
from interwoven.cli.reading import with_file_flags
from interwoven.schemas.errors import InterwovenError

HOST = "127.0.0.1"

# As flags, these beat the user's own configuration of Streamlit.
_OPTIONS = {
    "server.address": HOST,
    "browser.serverAddress": HOST,
    "browser.gatherUsageStats": "false",
    "server.headless": "true",
    "server.enableCORS": "true",
    "server.enableXsrfProtection": "true",
    "server.fileWatcherType": "none",
    "server.maxUploadSize": "2000",
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": "false",
    "runner.magicEnabled": "false",
    "theme.base": "light",
    "theme.primaryColor": "#1f4e9c",
}


@with_file_flags
def studio(
    reading: dict[str, Any],
    files: Annotated[list[Path] | None, Argument(metavar="[FILE...]", help="To open at the start.")] = None,
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help="On this machine only.")] = 8501,
    config: Config = None,
) -> None:
    """Tune an asset's relations in the browser, backtest them, and download the settings and the model."""
    settings = load_settings(config, files=reading)
    if not (find_spec("streamlit") and find_spec("tomli_w")):
        raise InterwovenError("the studio needs Streamlit: install interwoven with its studio extra")
    if lacking := [path for path in files or () if not path.is_file()]:
        raise InterwovenError(f"{lacking[0]}: no such file")
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InterwovenError(f"cannot serve on {HOST}:{port}: {error.strerror}; choose another with --port") from None
    flags = [f"--{key}={value}" for key, value in {**_OPTIONS, "server.port": port}.items()]
    script, given = Path(__file__).parents[1] / "studio/script/run.py", msgspec.json.encode(settings).decode()
    paths = [str(path) for path in files or ()]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "streamlit", "run", str(script), *flags, "--", given, *paths])
