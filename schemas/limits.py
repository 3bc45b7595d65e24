"""Bounds on input. Past one, the input is refused and counted."""

# Longer than any tag path in use, and short enough for a metric label.
MAX_NAME_LENGTH = 256

# An asset's covariance matrix grows with the square of this: 32 MB here.
MAX_SENSORS = 2000

# Above any measurement, below the 3.4e38 that controllers send for "no value", and safe to square.
MAX_MAGNITUDE = 1e30

# The longest delay in a relation, in frames. Each asset keeps four times its longest delay in memory.
MAX_LAG = 256

# The states that a sensor of text may have. One with more holds free text or numbers.
MAX_STATES = 16

# An operator's note is kept in the asset's state and repeated in alerts.
MAX_NOTE_LENGTH = 2000

# Sixteen times what a broker takes by default, and room for the model of a thousand sensors, which travels compressed.
MAX_MESSAGE_BYTES = 16 * 2**20

# A reading has two levels of JSON, and a model that is imported has ten.
MAX_NESTING = 32
