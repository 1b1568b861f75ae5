"""`--help` and `--cfg job`, generated from the declarations."""

from collections.abc import Iterator, Mapping, Sequence

import yaml

from ....agents.parameters import Parameter
from ....scenarios.task import DELEGATION
from ... import workflows as commands
from ...config.catalogue import (
    ACCURACY,
    COSTS,
    KINDS,
    SCENARIO_KEYS,
    built_in,
    built_in_models,
    rule_parameters,
)
from ...config.groups import Groups
from ...config.manifest import storable
from ...config.options import Option
from ...config.overrides import SECTIONS, Each, Interval, as_text
from ...config.plan import make_plan
from ...config.request import Request, first
from ...config.setups import filled_in, interpolated
from .printing import terminal_width, wrapped

Row = tuple[str, str, str, str]
"""A setting's key, default, allowed values and meaning."""

USAGE = (
    "usage: trustsim {} [key=value ...] [--config-dir DIR] [--config-name NAME] [--plugin FILE] [--cfg job]"
)
METRICS = "metrics (not settings: what a run measures)"
SYNTAX = """\
  ai.accuracy=0.6,0.8                   a list sweeps (-m is accepted, and not needed)
  scenario.difficulty='range(0,1,0.1)'  so does a range, which never includes its stop
  policy='glob(*)'                      every choice of a group
  human.sigma_h='{dist:lognormal,median:0.4,sd:0.4}'   a different value for each person
  +experiment=trust_repair              a preset"""


def summary(name: str) -> str:
    return commands.declaration(name).description.splitlines()[0]


def option_rows(options: Mapping[str, Option]) -> Iterator[Row]:
    for key, option in options.items():
        limits = [f"{end:,}" if abs(end) < 1e18 else "…" for end in (option.low, option.high)]
        allowed = "|".join(option.choices) or (
            f"[{', '.join(limits)}]" if option.kind in (int, float) else ""
        )
        yield key, "" if option.default in (None, {}) else as_text(option.default), allowed, option.meaning


def _parameter_row(key: str, parameter: Parameter, holders: Sequence[str] = ()) -> Row:
    default = "" if parameter.default is None else f"{parameter.default:g}"
    return key, default, parameter.bounds, parameter.meaning + (f" ({', '.join(holders)})" if holders else "")


def parameter_rows(kind: str) -> Iterator[Row]:
    """Each parameter once, naming the models that have it unless all do."""
    models = built_in_models(kind)
    holders: dict[tuple[str, Parameter], list[str]] = {}
    for name, model in models.items():
        for item in model.parameters.items():
            holders.setdefault(item, []).append(name)
    for (name, parameter), having in sorted(holders.items(), key=lambda item: len(item[1]) < len(models)):
        yield _parameter_row(f"{kind}.{name}", parameter, having if len(having) < len(models) else ())
    for name, model in models.items():
        if model.data_file:
            for key, meaning in model.data_file.settings.items():
                yield f"{kind}.{key}", "", "", f"{meaning} ({name})"
    if kind == "human":
        standard = [name for name, model in models.items() if model.task_hooks is None]
        yield _parameter_row("human.accuracy", ACCURACY, standard)
        yield "human.choice", "logistic", "|".join(built_in("choice")), "the choice rule"
        for rule in built_in("choice"):
            for name, parameter in rule_parameters(rule).items():
                yield _parameter_row(f"human.{name}", parameter, [f"choice={rule}"])


def model_sections(defaults: Mapping[str, str] = {}) -> dict[str, list[Row]]:
    """`defaults` are a command's own choices of groups."""
    groups = Groups()
    tree = groups.compose(defaults)
    chosen = dict(reversed(tree["choices"].items()))
    scenario = {
        key: as_text(value) for key, value in tree["scenario"].items() if not isinstance(value, dict | list)
    }
    return {
        "groups (a scenario, population or AI may change other defaults)": [
            (
                group if group in chosen else f"+{group}",
                chosen.get(group, ""),
                "",
                ", ".join(groups.choices(group)),
            )
            for group in (*chosen, "experiment")
        ],
        "scenario": [
            (f"scenario.{key}", scenario.get(key, ""), "", text) for key, text in SCENARIO_KEYS.items()
        ],
        "human (defaults apply where the population gives no value)": list(parameter_rows("human")),
        **{kind: list(parameter_rows(kind)) for kind in KINDS[1:]},
        "costs": [_parameter_row(f"costs.{name}", cost) for name, cost in COSTS.items()],
    }


def metric_rows() -> list[Row]:
    return [(name, "", "", metric.meaning) for name, metric in DELEGATION.metrics.items()]


def _laid_out(sections: Mapping[str, Sequence[Row]]) -> str:
    lines, width = [], terminal_width()
    for title, rows in sections.items():
        lines.append(f"\n{title}:")
        for key, default, allowed, meaning in rows:
            setting = f"{key}={default}" if default else key
            lines.append(wrapped(f"  {setting:<26} {meaning}{f'; {allowed}' if allowed else ''}", width, 29))
    return "\n".join(lines)


def command_help(name: str) -> str:
    command = commands.declaration(name)
    sections = {f"settings of {name}": list(option_rows(command.options))}
    if "people" in command.options:
        sections |= model_sections(command.defaults) | {METRICS: metric_rows()}
    parts = [
        f"trustsim {name}: {command.description}",
        USAGE.format(name) + (" [--dry-run]" if "dry_run" in command.options else ""),
        "\n".join(f"  trustsim {name} {example}" for example in commands.module(name).EXAMPLES),
        *([SYNTAX] if name == "run" else []),
    ]
    return "\n\n".join(parts) + f"\n{_laid_out(sections)}"


def overview() -> str:
    listing = _laid_out({"commands": [(name, "", "", summary(name)) for name in commands.names()]})
    return (
        f"trustsim simulates people who decide whether to rely on an AI.\n\n{USAGE.format('COMMAND')}\n\n"
        f"{SYNTAX}\n{listing}\n\ntrustsim COMMAND --help lists a command's settings."
    )


def composed_config(request: Request, resolve: bool) -> str:
    """The first cell's settings in full, and what is swept."""
    tree = request.tree({key: first(value) for key, value in request.typed.items()})
    if "people" in request.declared:
        make_plan(request, strict=False)
    tree = filled_in(request, interpolated(request, tree) if resolve else tree)
    shown = {
        key: tree[key] for key in (*(SECTIONS if "people" in request.declared else ()), *request.declared)
    }
    swept = {
        key: as_text(value) for key, value in request.typed.items() if isinstance(value, Each | Interval)
    }
    return yaml.safe_dump(
        storable(shown | ({"sweep": swept} if swept else {})), sort_keys=False, allow_unicode=True
    )
