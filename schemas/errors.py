"""The one exception that users are meant to see."""


class InterwovenError(Exception):
    """Something the user can put right. The message is one line: what was wrong, where, and what to do."""
