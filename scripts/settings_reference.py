"""Prints docs/settings.md from the declarations: python scripts/settings_reference.py > docs/settings.md"""

from collections.abc import Iterable

from trustsim.sim import workflows as commands
from trustsim.sim.config.options import EVERY_COMMAND, SWEEP
from trustsim.sim.frontends.cli.helptext import Row, model_sections, option_rows, summary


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
        options = commands.module(name).OPTIONS
        own = {key: option for key, option in options.items() if common.get(key) != option}
        sweeps = [f"`{key}`" for key in SWEEP if key in options]
        takes = f" Of the sweep settings it takes {', '.join(sweeps)}." if sweeps else ""
        takes = " It takes all the sweep settings." if len(sweeps) == len(SWEEP) else takes
        print(f"\n## trustsim {name}\n\n{summary(name)}{takes}\n\n{table(option_rows(own))}")


if __name__ == "__main__":
    main()
