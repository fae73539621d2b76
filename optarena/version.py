"""The release of optarena."""

__version__ = "0.1.0"
