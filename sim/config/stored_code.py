"""The ways in which stored settings could name code. A file of data runs none that the user did not name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omegaconf.errors import GrammarParseError
from omegaconf.grammar.gen.OmegaConfGrammarParser import OmegaConfGrammarParser
from omegaconf.grammar_parser import parse

from ..errors import InputError, one_line
from .options import Each

PLUGIN_FLAG = "--plugin"
RESOLVERS = ("oc.env", "oc.select", "now")
"""The program that calls us may have registered others, such as `eval`."""


@dataclass(frozen=True)
class Stored:
    """Arguments that were read from a file, and not typed."""

    path: Path
    arguments: Sequence[str]


def _texts(node: Any) -> Iterator[str]:
    """Yields every string in the settings, at any depth."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, Each):
        yield from _texts(node.values)
    elif isinstance(node, Mapping | list | tuple):
        for child in node.values() if isinstance(node, Mapping) else node:
            yield from _texts(child)


def python_files(settings: Any) -> set[str]:
    """Returns the Python files that are named anywhere in the settings."""
    return {text for text in _texts(settings) if text.endswith(".py")}


def _resolvers(node: Any) -> Iterator[str]:
    """Yields the name of each resolver that a parsed `${...}` calls."""
    if isinstance(node, OmegaConfGrammarParser.ResolverNameContext):
        yield node.getText()
    for child in getattr(node, "children", None) or ():
        yield from _resolvers(child)


def refuse_resolvers(settings: Any) -> None:
    """Refuses `${name:...}`, which calls a function, unless it is one of `RESOLVERS`."""
    for text in _texts(settings):
        if re.search(r"\$\{.*:", text, re.DOTALL):
            try:
                called = set(_resolvers(parse(text))) - set(RESOLVERS)
            except GrammarParseError as error:
                raise InputError(f"{one_line(text)} cannot be read: {one_line(error)}") from None
            if called:
                raise InputError(
                    f"{one_line(text)} calls {min(called)}, and settings run no code. ${{...}} may copy a "
                    f"setting, or use {', '.join(RESOLVERS)}."
                )
