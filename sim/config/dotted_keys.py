"""Sets values in a tree of settings by dotted key, and resolves its `${...}` references."""

import re
from copy import deepcopy
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..errors import InputError, suggest
from .overrides import DELETE
from .stored_code import python_files, refuse_resolvers


def _slot(node: Any, part: str, key: str) -> Any:
    """Returns the dict key or list index that one `part` of the dotted `key` stands for in the node."""
    if isinstance(node, dict):
        return part
    if not isinstance(node, list):
        raise InputError(f"Unknown setting {key}: {key.rpartition('.' + part)[0]} has no parts.")
    names = [
        str(item.get("name", index)) if isinstance(item, dict) else str(index)
        for index, item in enumerate(node)
    ]
    if part in names:
        return names.index(part)
    if part.isdecimal() and int(part) < len(node):
        return int(part)
    raise InputError(f"Unknown setting {key}: there is no entry {part}. {suggest(part, names)}")


def assign(tree: dict[str, Any], key: str, value: Any) -> None:
    """Sets or deletes the value at a dotted key. A list's entries go by name or position.

    The old value is replaced whole, where Hydra would merge two distributions.
    """
    *parents, last = key.split(".")
    node: Any = tree
    for part in parents:
        slot = _slot(node, part, key)
        if isinstance(node, dict) and node.get(slot) is None:
            node[slot] = {}
        elif part == "policy" and isinstance(node[slot], str):
            node[slot] = {"name": node[slot]}
        node = node[slot]
    slot = _slot(node, last, key)
    if not (isinstance(value, str) and value == DELETE):
        node[slot] = deepcopy(value) if isinstance(value, dict | list) else value
    elif isinstance(node, list) or slot in node:
        del node[slot]
    else:
        raise InputError(f"~{key}: there is no such setting to remove.")


def refuse_dotted(name: Any, prefix: str = "") -> None:
    """Refuses a name in the tree, under the key `prefix`, that has a dot. Nothing would read it.

    Only a typed key is cut at its dots, so such a name comes from a YAML file or a value in {...}.
    """
    if "." in (name := str(name)):
        nested = name.replace(".", ": {") + ": VALUE" + "}" * name.count(".")
        key = f"{prefix}.{name}" if prefix else name
        raise InputError(
            f"{key}: a key in a YAML file or in {{...}} takes no dots. Nest it, as in `{nested}`."
        )


def references(node: Any) -> set[str]:
    """Returns the keys that `${...}` refers to anywhere in the node."""
    if isinstance(node, dict | list):
        return set().union(*map(references, node.values() if isinstance(node, dict) else node))
    return set(re.findall(r"\$\{\s*([^}$]*)", node)) if isinstance(node, str) else set()


def resolved(tree: dict[str, Any]) -> dict[str, Any]:
    """Returns the tree with every `${...}` replaced by its value."""
    # From Python, an option may hold an executor or a DataFrame, which OmegaConf cannot.
    objects = {
        key: value
        for key, value in tree.items()
        if not isinstance(value, dict | list | str | int | float | None)
    }
    refuse_resolvers(tree)
    try:
        # A deeper key, such as scenario.data, may hold a DataFrame too.
        config = OmegaConf.create(tree | dict.fromkeys(objects), flags={"allow_objects": True})
        plain: Any = OmegaConf.to_container(config, resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    written = python_files(tree)
    if (pieced := python_files(plain) - written) and not references(list(written)):
        raise InputError(
            f"${{...}} gives the Python file {min(pieced)}. Write out its name, or at least .py."
        )
    return plain | objects
