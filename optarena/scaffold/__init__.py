"""Writes a new plugin package from the files in `template/`."""

from optarena.scaffold.package import write_plugin

__all__ = ["write_plugin"]
