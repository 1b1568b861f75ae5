"""The choices that the page offers: those in the config folders, and those named at the start."""

import re
from pathlib import Path

from ...config.catalogue import KINDS, built_in, find_model
from ...config.groups import SHIPPED
from ...config.request import Request, usable_choices
from ...config.saved_policies import is_saved_policy
from ...errors import InputError

ORDER = ("scenario", "ai", "policy", "population", "human")


def menus(start: Request) -> dict[str, dict[str, str]]:
    """Returns each group's choices, with the meaning of each."""
    chosen, offered = start.tree(start.typed)["choices"], {}
    for group in ORDER:
        usable = usable_choices(start.groups, group, start.typed)
        names = [*(name for name in usable if not _lacks_file(start, group, name)), chosen[group]]
        offered[group] = {name: _meaning(group, name, start.groups.folder) for name in names}
    return offered


def _lacks_file(start: Request, group: str, name: str) -> bool:
    """Says whether the choice reads a file that nothing names. The page cannot name one."""
    if group not in KINDS:
        return False
    try:
        node = start.groups.compose({group: name})[group]
        file = find_model(group, node, start.groups.folder).data_file
    except InputError:
        return False  # Choosing it will say what is wrong with it.
    return bool(file and not (node.get(file.key) or f"{group}.{file.key}" in start.typed or file.shipped))


def _meaning(group: str, name: str, folder: Path | None) -> str:
    """Returns the first sentence of its YAML's comment, or else the first line of its model's docstring."""
    files = [home / group / f"{name}.yaml" for home in (SHIPPED, folder) if home]
    text = "".join(file.read_text("utf-8") for file in files if file.is_file())
    if comment := re.search(r"^# (?!@package)(.+?\.(?= )|.+)", text, re.MULTILINE):
        return comment[1].replace("`", "")
    if group in KINDS and (name in built_in(group) or name.endswith(".py")):
        summary = find_model(group, {"model": name}, folder).sources[-1].module.__doc__ or "Your own."
        return summary.strip().splitlines()[0].replace("`", "")
    if group == "policy" and is_saved_policy(name):
        return "The saved policy that you named."
    return "Your own." if text else "From the fit that you named."
