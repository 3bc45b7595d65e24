"""A table is read in one pass, on guesses that its later rows may prove wrong."""


class WrongGuessError(Exception):
    """Whoever raises this has corrected its guess, so the table is to be read again from the start."""
