"""interwoven inspect"""

from typing import Annotated, Any

from typer import Option

from interwoven.cli.options import Config, load_settings
from interwoven.cli.reading import Files, read, with_file_flags
from interwoven.cli.terminal import print_json, print_table
from interwoven.schemas.times import format_time
from interwoven.schemas.wording import counted, plain

# Assets whose sensors are printed. --json has them all.
MOST_PRINTED = 20


@with_file_flags
def inspect(
    files: Files,
    reading: dict[str, Any],
    as_json: Annotated[bool, Option("--json", help="Print it all as JSON.")] = False,
    config: Config = None,
) -> None:
    """Show how files are read, what is in them, and whether it is enough to learn from."""
    settings = load_settings(config, files=reading)
    from interwoven.api.survey import SensorSurvey, distinct_times, survey

    assets, notes, facts = read(files, settings, quietly=True)
    surveys = [survey(one, settings.for_asset(one.name)) for one in (assets if as_json else assets[:MOST_PRINTED])]
    if as_json:
        whole = {
            "rows": distinct_times(assets),
            "start": format_time(min(one.start for one in assets)),
            "end": format_time(max(one.end for one in assets)),
            "sensors": [sensor for _, sensors in surveys for sensor in sensors],
            "assets": [asset for asset, _ in surveys],
            "files": [{"path": plain(str(path)), **read_as} for path, read_as in facts.items()],
            "notes": list(map(plain, notes)),
        }
        print_json(whole)
        return
    for path, read_as in facts.items():
        print(plain(str(path)))
        print_table([[key, fact] for key, fact in read_as.items()])
    for text in notes:
        print(plain(f"  note: {text.removeprefix(f'{files[0]}: ') if len(files) == 1 else text}"))
    for asset, sensors in surveys:
        size = f"{counted(asset.rows, 'row')} of {counted(len(sensors), 'sensor')}"
        print(f"\n{plain(asset.name)}: {size}, from {asset.start} to {asset.end}")
        print_table([list(SensorSurvey.HEADINGS), *(sensor.cells() for sensor in sensors)])
        if asset.left_out:
            print(plain(f"  left out: {', '.join(asset.left_out)}"))
        print(f"  {asset.verdict}")
    if len(assets) > MOST_PRINTED:
        print(f"\nand {counted(len(assets) - MOST_PRINTED, 'more asset')}: --json has them all")
