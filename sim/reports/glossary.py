"""Plain names and meanings for what a page mentions, taken from the declarations."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...agents.model import Model
from ...scenarios.task import DELEGATION, Task
from ..config.catalogue import COSTS, DIFFICULTY, KINDS, SCENARIO_KEYS, find_model, find_task
from ..config.manifest import recorded_overrides
from ..config.overrides import Each, Interval, as_text
from ..config.request import SECTIONS
from ..errors import InputError

PAYOFFS = {
    "rely_right": "relying on a right AI",
    "rely_wrong": "relying on a wrong AI",
    "self_right": "keeping a right answer",
    "self_wrong": "keeping a wrong answer",
    "takeover": "overriding a right AI",
}
COLUMNS = {"lo": "lower end", "hi": "upper end", "se": "standard error", "cohens_d": "Cohen's d"}
PREFIXES = {"scenario": "", "blocks": "", "payoffs": "payoff", "human": "person's", "ai": "AI"}
LONGEST_NAME = 30
_KEY = re.compile(r"(?<![\w.=/])[a-z]\w*(?:\.\w+)*")
_SYMBOL = re.compile(r"^(?:\w+ )?\w: | (?:[α-ω]\w*|q|w_\w)(?=[ ,;]|$)")
_QUALIFIER = re.compile(r"(with|without|in|per|for|under|after) ")


def without_symbols(meaning: str) -> str:
    """Returns a declared meaning without its symbols, for someone who has not read the equations."""
    return _SYMBOL.sub("", meaning)


def _main_clause(meaning: str) -> str:
    clauses = map(str.strip, re.split("[,;]", meaning))
    return next((clause for clause in clauses if clause and not _QUALIFIER.match(clause)), "")


def in_words(model: Model, name: str) -> str:
    """Returns a parameter as a sentence names it, such as "the bias toward relying" for beta0."""
    phrase = _main_clause(without_symbols(model.parameters[name].meaning))
    if not phrase:
        return name
    return phrase if re.match(r"(?i)(the|an?|how|what|whether) ", phrase) else f"the {phrase}"


def summary_of(module: Any) -> str:
    return " ".join((module.__doc__ or "A file with no docstring.").split("\n\n")[0].split())


def _flat(node: Any, key: str) -> Iterator[tuple[str, Any]]:
    if key == "scenario.blocks" and isinstance(node, list):
        yield from ((f"{key}.{block.get('name', at)}", block) for at, block in enumerate(node))
    elif isinstance(node, dict) and (key in SECTIONS or key.endswith(".payoffs")):
        for name, value in node.items():
            yield from _flat(value, f"{key}.{name}")
    else:
        yield key, node


def _shortened(text: str) -> str:
    """Rounds the long decimals of fitted values, which config.yaml has in full."""
    return re.sub(r"(?<![\w./])\d+\.\d{7,}(?![\w./])", lambda number: f"{float(number[0]):.4g}", text)


class Glossary:
    """The plain names and meanings of keys.

    It starts with the models and task that the result's settings name, and remembers what is looked up.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config, self.typed = config, recorded_overrides(config)
        self.models: dict[str, str] = {}
        self.names = dict(COLUMNS)
        self.meanings = {f"scenario.{key}": meaning for key, meaning in SCENARIO_KEYS.items()}
        self.meanings |= {f"costs.{key}": cost.meaning for key, cost in COSTS.items()}
        self.meanings["scenario.difficulty"] += f"; {DIFFICULTY.meaning}"
        self.meanings["population.stakes"] = "the stakes that the population's weights on points belong to"
        for key, event in PAYOFFS.items():
            points = "points lost" if key == "takeover" else "points"
            self.define(f"scenario.payoffs.{key}", f"{points} for {event}")
            self.names[f"pay_{key}"] = f"{points} for {event}"
        self.used: dict[str, None] = {}
        self.task = DELEGATION
        self.add_task(DELEGATION)
        folder = Path(config["config_dir"]) if config.get("config_dir") else None
        # A user's file may have moved since the run, and a group's choice need not name a model.
        with suppress(InputError):
            self.task = find_task(config.get("scenario", {}), folder)
            self.add_task(self.task)
        for kind in KINDS if self.task.standard_agents else ():
            if not isinstance(config.get(kind), dict):
                continue
            swept = self.typed.get(kind)
            for name in (config[kind].get("model"), *(swept.values if isinstance(swept, Each) else ())):
                with suppress(InputError):
                    self.add_model(find_model(kind, config[kind] | {"model": name}, folder))

    @property
    def sampled(self) -> dict[str, Interval]:
        return {key: value for key, value in self.typed.items() if isinstance(value, Interval)}

    def add_task(self, task: Task) -> None:
        for name, metric in task.metrics.items():
            self.define(name, metric.meaning, metric.label)

    def add_model(self, model: Model) -> None:
        if model.parameters or model.hooks:
            self.models[f"{model.kind} {model.name}"] = summary_of(model.sources[-1].module)
        for source in model.sources:
            if source.name.startswith("choices."):
                self.models[f"choice rule {source.name.removeprefix('choices.')}"] = summary_of(source.module)
        for name, parameter in model.parameters.items():
            # A person's parameters go by symbols, which their meanings' first words spell out.
            clause = _main_clause(parameter.meaning)
            spelled = model.kind == "human" and len(clause) <= LONGEST_NAME
            self.define(f"{model.kind}.{name}", parameter.meaning, clause if spelled else "")
        if model.data_file:
            for name, meaning in model.data_file.settings.items():
                self.define(f"{model.kind}.{name}", meaning)

    def define(self, key: str, meaning: str, name: str = "") -> None:
        self.meanings[key] = meaning
        if name:
            self.names[key] = name

    def _declared(self, key: str) -> str | None:
        """Returns the key that declares a block's setting, or a person's parameter without its prefix."""
        inner = re.sub(r"^scenario\.blocks\.[^.]+\.", "", key)
        forms = key, inner, f"scenario.{inner}" if inner != key else f"human.{key}"
        return next((form for form in forms if form in self.meanings), None)

    def meaning(self, key: str) -> str:
        return self.meanings.get(self._declared(key) or "", "")

    def name(self, key: str) -> str:
        """Returns the plain name of a metric, setting or column.

        Text that is no key comes back as `prose`.
        """
        if not _KEY.fullmatch(key):
            return self.prose(key)
        declared = self._declared(key)
        if declared:
            self.used[key] = None
        known = f"human.{key}" if declared == f"human.{key}" else key
        if known in self.names:
            return self.names[known]
        stem, _, end = key.rpartition("_")
        if stem and end in COLUMNS:
            return f"{self.name(stem)}, {COLUMNS[end]}"
        *path, last = key.split(".")
        words = " ".join(filter(None, [*(PREFIXES.get(part, part) for part in path), last]))
        return re.sub(r"\bai\b", "AI", words.replace("_", " "))

    def prose(self, text: str) -> str:
        """Returns the text with declared keys under their plain names. What is typed as key=value stays."""

        def plain(match: re.Match[str]) -> str:
            key = match[0]
            if key.isalpha() or not (key in self.meanings or ("." in key and self._declared(key))):
                return key
            name = self.name(key)
            return key if text.startswith("=", match.end()) else name

        return _KEY.sub(plain, text)

    def settings(self) -> dict[str, str]:
        """Returns each setting's value, or its values where it is swept."""
        values = dict(pair for key in SECTIONS if key in self.config for pair in _flat(self.config[key], key))
        for key, value in self.typed.items():
            if isinstance(value, Each | Interval) and key.partition(".")[0] in SECTIONS:
                of_human = key.replace("population.", "human.")
                values[of_human if of_human in values and of_human not in self.typed else key] = value
        # A population's values stand under human, and the models have a table of their own.
        repeated = {key.replace("human.", "population.") for key in values if key.startswith("human.")}
        shown = [key for key in values if key not in repeated and (key in self.typed or ".model" not in key)]
        if not self.task.standard_agents:
            unread = ("costs.", *(f"scenario.{name}" for name in self.task.unread_settings))
            shown = [key for key in shown if key in self.typed or not key.startswith(unread)]
        shown.sort(key=lambda key: key.partition(".")[0])
        texts = {key: as_text(values[key]).replace(",", ", ") for key in shown}
        return {key: text if key in self.typed else _shortened(text) for key, text in texts.items()}
