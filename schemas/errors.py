"""The exceptions that users are meant to see."""


class InterwovenError(Exception):
    """Something the user can put right. The message is one line: what was wrong, where, and what to do."""


class NewerFormatError(InterwovenError):
    """State that a later release saved."""

    def __str__(self) -> str:
        return f"{super().__str__()}, from a newer release of interwoven. It is left as it is: upgrade this program"
