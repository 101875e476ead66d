"""The one exception that stands for a user's mistake."""


class OutgrowError(ValueError):
    """Input that outgrow cannot use. The message names the cause and the fix."""
