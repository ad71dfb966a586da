"""The version of polyloom."""

from ._native import VERSION_TEXT

VERSION = tuple(int(part) for part in VERSION_TEXT.split("-")[0].split("."))

__all__ = ["VERSION", "VERSION_TEXT"]
