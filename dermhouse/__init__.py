"""A feature store and analysis warehouse for dermatology AI. Start with `Warehouse`."""

from importlib import import_module
from typing import TYPE_CHECKING

from dermhouse.errors import DermhouseError

if TYPE_CHECKING:
    from dermhouse.commands import Warehouse
    from dermhouse.embed.preprocessing import Preprocessing
    from dermhouse.embed.registry import register_encoder

__all__ = ["DermhouseError", "Preprocessing", "Warehouse", "register_encoder"]

# Not `lazy import`: the inference engine runs on GPU hosts with an older Python, and is imported through this file.
_HOMES = {"Warehouse": "commands", "Preprocessing": "embed.preprocessing", "register_encoder": "embed.registry"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'dermhouse' has no attribute {name!r}")
    return getattr(import_module(f"dermhouse.{_HOMES[name]}"), name)
