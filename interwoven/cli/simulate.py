"""interwoven simulate"""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from interwoven.cli.options import Bootstrap, Config, TopicPrefix, load_settings
from interwoven.cli.terminal import note, progress_bar, writing
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import SECOND, format_time, parse_duration, parse_micros
from interwoven.schemas.wording import counted

if TYPE_CHECKING:
    from interwoven.producers.simulator.simulation import Simulation

Kind = Literal["pumps", "line", "cameras"]

_FAULT_HELP = "ASSET:KIND[:SENSOR]@START[+LENGTH][=SIZE], such as pump-1:bias:flow@7.5d+2h. May be repeated."


def simulate(
    bootstrap: Bootstrap = None,
    out: Annotated[Path | None, Option(metavar="FILE.csv", help="Write the history here instead of to Kafka.")] = None,
    kind: Annotated[
        Kind, Option("--plant", help="Machines on their own, or assets that act on one another.")
    ] = "pumps",
    assets: Annotated[int, Option(metavar="N", help="From 1 to 10,000.")] = 4,
    step: Annotated[str, Option(metavar="DURATION", help="Time between readings.")] = "10s",
    history: Annotated[str, Option(metavar="DURATION", help="How much to send at once before going live.")] = "8d",
    start: Annotated[str | None, Option(metavar="TIME", help="When it begins. [default: so that it ends now]")] = None,
    duration: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Stay live for this long. [default: until stopped]")
    ] = None,
    fault: Annotated[list[str] | None, Option(metavar="SPEC", help=_FAULT_HELP)] = None,
    nightly_stop: Annotated[str, Option(metavar="DURATION", help="Stand for this long from each midnight.")] = "0h",
    seed: Annotated[int, Option(metavar="N", min=0, help="The same seed and start give the same readings.")] = 0,
    topic_prefix: TopicPrefix = None,
    config: Config = None,
) -> None:
    """Simulate a plant: a history at once, then live readings."""
    settings = load_settings(config, bootstrap=bootstrap, topic_prefix=topic_prefix, step=step)
    from interwoven.producers.simulator.cameras import Cameras
    from interwoven.producers.simulator.faults import Fault
    from interwoven.producers.simulator.line import Line
    from interwoven.producers.simulator.plant import Plant

    if out and out.suffix.lower() != ".csv":
        raise InterwovenError(f"--out writes CSV: give {out} the extension .csv")
    micros = parse_duration(step)
    frames = parse_duration(history) // micros
    begin = parse_micros(start) if start else (time.time_ns() // 1000 // micros - frames + 1) * micros
    faults = [Fault.parse(spec) for spec in fault or ()]
    plant: Simulation
    if kind == "pumps":
        plant = Plant(assets, begin, micros, seed, faults, parse_duration(nightly_stop))
    elif faults or parse_duration(nightly_stop):
        raise InterwovenError("--fault and --nightly-stop are for --plant pumps; a line jams by itself after a week")
    else:
        plant = (Line if kind == "line" else Cameras)(assets, begin, micros, seed)
    if out and any(one.start >= frames * micros for one in faults):
        raise InterwovenError(f"a fault starts after the {history} of history: make --history longer")
    if out:
        from interwoven.producers.simulator.export import write_csv

        with writing(out) as file, progress_bar("Simulating", frames * assets) as on_rows:
            write_csv(plant, frames, file, on_rows)
    else:
        _publish(plant, frames, math.inf if duration is None else duration, settings)
    print(f"Simulated {counted(plant.frames * assets, 'row')} of {counted(assets, 'asset')} from {format_time(begin)}")


def _publish(plant: Simulation, frames: int, seconds: float, settings: Settings) -> None:
    from interwoven.producers.publisher import Publisher

    began = time.monotonic()
    with Publisher(settings) as publisher:
        with progress_bar("Sending history", frames * len(plant.assets)) as on_rows:
            for block in plant.advance(frames):
                publisher.send_block(block)
                on_rows(len(block.times))
        if seconds:
            note(f"Sending live readings to {settings.topics.readings}; stop with Ctrl-C")
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            for block in plant.advance(frames + int((now - began) * SECOND // plant.step) - plant.frames):
                publisher.send_block(block)
            publisher.flush()
            time.sleep(min(plant.step / SECOND, 0.2))
