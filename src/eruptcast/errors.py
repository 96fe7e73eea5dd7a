"""The one exception that means "the input needs changing", not "the program is wrong"."""


class UserError(ValueError):
    """A mistake in a file, key or request. The message names the cause and the remedy."""
