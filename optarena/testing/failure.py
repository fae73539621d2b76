"""What a failed check raises."""


class ConformanceError(AssertionError):
    """A plugin breaks a rule that fair results rest on. The message says which, and where."""
