"""How much an asset needs to learn from. These are apart from the engine so that `inspect` need not load it."""

# One full cycle of shifts, nights and a weekend.
DEFAULT_PERIOD = "7d"

# Below this no tolerance can be trusted, so learning goes on past any period that is set.
FEWEST_FRAMES = 100

# Fewer frames than this show too little of how an asset varies.
FEW_FRAMES = 300

# A slow feed learns for longer than the default period: a week of hourly frames is only 168.
DEFAULT_FEWEST_FRAMES = 500

# A sensor with fewer fresh values than this is not watched.
FEWEST_READINGS = 30

# A sensor is a counter if it rose this often, and fell (a reset) at most once for every this many rises.
COUNTER_RISES = 30
RISES_PER_RESET = 200


def is_counter(rises: int, falls: int) -> bool:
    return rises >= COUNTER_RISES and falls <= rises // RISES_PER_RESET
