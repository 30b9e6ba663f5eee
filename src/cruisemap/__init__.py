"""From cruise samples to maps."""

from typing import Any


def __getattr__(name: str) -> Any:
    """`cruisemap.load` is imported when it is asked for, so that jobs and the Snakefile start fast."""
    if name == "load":
        from cruisemap.commands.load import load

        return load
    raise AttributeError(name)
