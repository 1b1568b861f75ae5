"""Prints docs/fields.md from the declarations: python scripts/fields_reference.py > docs/fields.md"""

import ast
import inspect
from collections.abc import Iterable, Mapping
from itertools import pairwise
from types import ModuleType

from trustsim import agents
from trustsim.agents import views
from trustsim.agents.ais import _estimating as estimating_ai
from trustsim.agents.humans import _estimating as estimating_human
from trustsim.agents.parameters import Declaration, Fields, declarations_in
from trustsim.scenarios import Draw, Field
from trustsim.scenarios.tasks import advice, classes, delegation, estimation, handover

INTRODUCTION = """\
# Fields that your code can read

This page lists the names that you can use in [a model](own-models.md) or [a task](own-tasks.md) of your own.
`scripts/fields_reference.py` generates it from the declarations in the source.

Every field holds one number. A *flag* is 0 or 1, and a *share* lies between 0 and 1. *Points* are payoffs,
rescaled to [stakes of 80](model.md#stakes-and-β₁). A *label* is the number of an answer or an adviser,
counted from 0. A *draw* is a random number that is fresh on each trial. `UNSEEN` is −1, and so is the
`signal` of a silent AI. [The model](model.md#one-trial) defines the symbols, such as C, P and T."""
HOOKS = """\
## What a hook sees of the trial

A [hook](own-models.md#hooks) such as `learn(me, trial)` can read only the fields of its own kind of `trial`.
For example, `learn` gets a `Learning`, so it can read `trial.outcome`, and `choose` gets a `Deciding`, so it
cannot. In all of these, `trust` is the value that the previous trial left."""
ESTIMATION_HOOKS = """\
## What a hook sees in the estimation task

Models of [numeric estimates](estimation.md) have other hooks, which see these fields."""
BASES = """\
## What a model inherits in `me`

Your class `Me` has the fields of its base class, as well as those that you declare. A `Human`, for example,
can read `me.beta0`. [Settings](settings.md) gives the parameters' defaults and bounds."""
STAGES = """\
## What a stage sees of the trial

A stage of [a task that extends a built-in one](own-tasks.md#extending-a-built-in-task) can read every field
and draw of that task. A *sum* is a running total over a block, which a stage can only add to, and which
[a metric's formula](own-tasks.md#a-metric) reads as `n.NAME`."""
TRIALS = {
    "The delegation task": delegation.Trial,
    "The advice task": advice.Trial,
    "Under a policy that chooses who decides": handover.Trial,
    "With classes of answer": classes.Trial,
    "The estimation task": estimation.Trial,
}


def kind_of(declaration: Declaration) -> str:
    if isinstance(declaration, Field):
        return declaration.kind
    if isinstance(declaration, Draw):
        return f"{declaration.distribution} draw"
    return type(declaration).__name__.lower()


def table(declarations: Mapping[str, Declaration]) -> str:
    """A field whose meaning is just "the same" shares the row of the field before it."""
    rows: list[tuple[list[str], str, str]] = []
    for name, declaration in declarations.items():
        if rows and declaration.meaning == "the same":
            rows[-1][0].append(f"`{name}`")
        else:
            rows.append(([f"`{name}`"], kind_of(declaration), declaration.meaning.replace("|", r"\|")))
    lines = [f"| {', '.join(names)} | {kind} | {meaning} |" for names, kind, meaning in rows]
    return "\n".join(["| field | kind | meaning |", "|---|---|---|", *lines])


def section(title: str, description: str, base: str | None, fields: Mapping[str, Declaration]) -> str:
    inherited = f"It has all the fields of {base}{', and these.' if fields else '.'}" if base else ""
    parts = f"### {title}", f"{description} {inherited}".strip(), table(fields) if fields else ""
    return "\n\n".join(filter(None, parts))


def view_sections(module: ModuleType, trials: Iterable[type]) -> list[str]:
    """Each view that the module defines. A field has its meaning in the first of `trials` to declare it."""
    declared: dict[str, Declaration] = {}
    for trial in trials:
        declared = declarations_in([trial]) | declared
    sections = []
    for name, view in vars(module).items():
        if inspect.isclass(view) and view.__module__ == module.__name__ and not issubclass(view, Fields):
            parent = view.__mro__[1]
            base = None if parent is object else f"`{parent.__name__}`"
            fields = {field: declared[field] for field in inspect.get_annotations(view)}
            sections.append(section(f"`{name}`", " ".join(str(view.__doc__).split()), base, fields))
    return sections


def percept_section() -> str:
    """A `Percept` is a named tuple, whose fields are described by the strings that follow them."""
    lines = ["### `Percept`", "", str(agents.Percept.__doc__), "", "| field | meaning |", "|---|---|"]
    (definition,) = ast.parse(inspect.getsource(agents.Percept)).body
    assert isinstance(definition, ast.ClassDef)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(meaning))):
                lines.append(f"| `{name}` | {meaning} |")
    return "\n".join(lines)


def class_sections(titled: Mapping[str, type]) -> list[str]:
    """What each class declares beyond its nearest base among the others."""
    titles, sections = {declaring: title for title, declaring in titled.items()}, []
    for title, declaring in titled.items():
        parent = next((base for base in declaring.__mro__[1:] if base in titles), None)
        inherited, declared = declarations_in([parent] if parent else []), declarations_in([declaring])
        fields = {
            name: declaration
            for name, declaration in declared.items()
            if name not in inherited or inherited[name].meaning != declaration.meaning
        }
        base = parent and titles[parent].replace("The ", "the ")
        if lost := [f"`{name}`" for name in inherited if name not in declared]:
            base = f"{base} except {', '.join(lost)}"
        sections.append(section(title, "" if fields or base else "It has no fields.", base, fields))
    return sections


def main() -> None:
    exported = [getattr(agents, name) for name in agents.__all__]
    bases = [each for each in exported if inspect.isclass(each) and issubclass(each, Fields)]
    bases.sort(key=lambda base: [each.__name__ for each in reversed(base.__mro__)])
    parts = [
        INTRODUCTION,
        HOOKS,
        percept_section(),
        *view_sections(views, [delegation.Trial, advice.Trial, handover.Trial]),
        ESTIMATION_HOOKS,
        *view_sections(estimating_human, [estimation.Trial]),
        *view_sections(estimating_ai, [estimation.Trial]),
        BASES,
        *class_sections({f"`{base.__name__}`": base for base in bases}),
        STAGES,
        *class_sections(TRIALS),
    ]
    print("\n\n".join(parts))


if __name__ == "__main__":
    main()
