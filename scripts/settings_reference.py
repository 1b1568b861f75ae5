"""Prints docs/settings.md from the declarations: python scripts/settings_reference.py > docs/settings.md"""

from collections.abc import Iterable

from trustsim.sim import workflows as commands
from trustsim.sim.frontends.cli.helptext import Row, metric_rows, model_sections, option_rows, summary

RUN = commands.declaration("run").options
EVERY_COMMAND = {key: RUN[key] for key in ("seed", "out", "workers", "report")}
SWEEP = {
    key: RUN[key]
    for key in ("design", "samples", "paired", "conditions", "replicates", "executor", "dry_run")
}


def table(rows: Iterable[Row]) -> str:
    lines = ["| setting | default | allowed | meaning |", "|---|---|---|---|"]
    for key, default, allowed, meaning in rows:
        cells = (
            f"`{key}`",
            default and f"`{default}`",
            allowed.replace("|", ", "),
            meaning.replace("|", r"\|"),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    print("# Settings\n\nGenerated from the declarations by `scripts/settings_reference.py`, as `--help` is.")
    for title, rows in model_sections().items():
        print(f"\n## {title}\n\n{table(rows)}")
    print(f"\n## Every command\n\n{table(option_rows(EVERY_COMMAND))}")
    print(f"\n## Sweeps\n\n{table(option_rows(SWEEP))}")
    common = EVERY_COMMAND | SWEEP
    for name in commands.names():
        options = commands.declaration(name).options
        own = {key: option for key, option in options.items() if common.get(key) != option}
        sweeps = [f"`{key}`" for key in SWEEP if key in options]
        takes = f" Of the sweep settings it takes {', '.join(sweeps)}." if sweeps else ""
        takes = " It takes all the sweep settings." if len(sweeps) == len(SWEEP) else takes
        print(f"\n## trustsim {name}\n\n{summary(name)}{takes}\n\n{table(option_rows(own))}")
    print(
        "\n## Metrics\n\nWhat the `delegation` task measures. "
        "`metric=`, `metrics=` and constraints take these names."
    )
    print("\n| metric | meaning |\n|---|---|")
    for name, _, _, meaning in metric_rows():
        print(f"| `{name}` | {meaning} |")


if __name__ == "__main__":
    main()
