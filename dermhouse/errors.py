"""The one error that users are meant to see."""


class DermhouseError(Exception):
    """A mistake that the user can mend. The message says what was received, what was expected and what to do."""
