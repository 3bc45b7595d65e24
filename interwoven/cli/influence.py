"""interwoven influence"""

from typing import Annotated, Any

from typer import Option

from interwoven.cli.options import Config, Marked, Outcomes, load_settings
from interwoven.cli.reading import Files, read, with_file_flags
from interwoven.cli.terminal import note, print_json, print_table, progress_bar
from interwoven.schemas.wording import plain


@with_file_flags
def influence(
    files: Files,
    reading: dict[str, Any],
    settings: Marked = None,
    outcomes: Outcomes = None,
    longest_lag: Annotated[
        str | None, Option(metavar="DURATION", help="Such as 2h. [default: 16 times a bucket]")
    ] = None,
    summary_every: Annotated[
        str | None, Option(metavar="DURATION", help="A bucket. [default: from the readings]")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the influences as a JSON list.")] = False,
    config: Config = None,
) -> None:
    """Which asset's settings move which other asset's outcomes."""
    fleet = {"longest_lag": longest_lag} if longest_lag else None
    marks: dict[str, Any] = {"settings": settings or None, "outcomes": outcomes or None, "summary_every": summary_every}
    chosen = load_settings(config, files=reading, fleet=fleet, **marks)
    from interwoven.api.influence import study
    from interwoven.api.marking import with_marks_kept

    assets = read(files, with_marks_kept(chosen), states_do=True).assets
    with progress_bar("Examining") as on_share:
        studied = study(assets, chosen, on_share)
    note(*studied.remarks())
    found = studied.influences.found
    if as_json:
        print_json(found)
        return
    print(studied.verdict)
    if found:
        print_table([list(found[0].HEADINGS), *(one.cells() for one in found)])
        print("Why these measures:")
        print(*(plain(f"  {reason}") for reason in dict.fromkeys(one.why_measure for one in found)), sep="\n")
