"""How `fleet similar` shows what it found."""

from interwoven.api.similar import Found
from interwoven.cli.terminal import alert_text
from interwoven.schemas.times import format_time
from interwoven.schemas.wording import counted, plain


def print_similar(found: Found) -> None:
    print(alert_text(found.alert))
    print(f"{counted(len(found.matches), 'similar incident')}:" if found.matches else "No similar incident was found.")
    for one in found.matches:
        where = f"at {one.agent}" + f", {counted(one.hops, 'hop')} away" * bool(one.hops)
        head = f"{one.similarity:.0%}  {format_time(one.fired_at)}  {one.asset}  {one.kind}  {one.id}  {where}"
        lines = [
            head,
            one.summary,
            one.regime and f"regime: {one.regime}",
            f"note: {one.note}" if one.note else "no note",
        ]
        print("  " + "\n      ".join(map(plain, filter(None, lines))))
