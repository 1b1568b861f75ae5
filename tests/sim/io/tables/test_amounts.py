"""Estimates that are written with a unit, or with marks for thousands."""

import numpy as np
import pandas as pd
import pytest

from trustsim.scenarios.task import built_in_tasks
from trustsim.sim import InputError, Layout, read_trials
from trustsim.sim.io.tables.trials import read_classes_or_estimates

ANSWERS = ["true_answer", "initial_answer", "ai_answer", "final_answer"]
ESTIMATES = Layout(task=built_in_tasks()["estimation"])


def study(median, digits=0):
    truth, first, advice = np.random.default_rng(0).standard_normal((3, 60))
    answers = median * np.exp(0.6 * np.array([truth, truth + first, truth + advice / 2]))
    columns = dict(zip(ANSWERS, [*answers, answers[1:].mean(axis=0)], strict=True))
    return pd.DataFrame(columns).round(digits).assign(person="a", trial=range(60))


def written(trials, spell):
    return trials.assign(**trials[ANSWERS].map(spell))


def in_german(text):
    return text.translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    ("trials", "spell"),
    [
        (study(20_000), "${:,.0f}".format),
        (study(900, 2), "£{:,.2f}".format),
        (study(1000), "USD {:.0f}".format),
        (study(20_000), "US${:,.0f}".format),
        (study(500), "Rs. {:.0f}".format),
        (study(500_000), "{:,.0f}".format),
        (study(1000, -1), "{:,.0f}".format),
        (study(500_000), lambda x: in_german(f"{x:,.0f} €")),
        (study(900, 2), lambda x: in_german(f"{x:,.2f}\N{NO-BREAK SPACE}€")),
        (study(20_000), lambda x: f"{x:,.0f}".replace(",", "\N{NARROW NO-BREAK SPACE}")),
        (study(20_000), lambda x: f"{x:,.0f}".replace(",", "'")),
        (study(20, 1), "{:g}%".format),
        (study(20, 1), "{:g} kg".format),
        (study(3, 3), "{:.3f}".format),
        (written(study(20), lambda x: x - 30), lambda x: f"{x:g} °C".replace("-", "−")),
        (written(study(2000), lambda x: x - 3000), lambda x: f"{'-' * (x < 0)}${abs(x):,.0f}"),
    ],
)
def test_written_amounts_are_known_for_estimates_and_read_as_the_plain_numbers(trials, spell):
    table = read_classes_or_estimates(written(trials, spell), Layout())
    np.testing.assert_allclose(table.frame[ANSWERS], trials[ANSWERS])


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%M:%S"])
def test_dates_and_times_are_known_for_estimates_and_refused_with_the_remedy(spelling):
    start, unit = pd.Timestamp("2020-01-01"), "s" if ":" in spelling else "D"
    trials = written(study(200), lambda x: (start + pd.Timedelta(x, unit)).strftime(spelling))
    with pytest.raises(InputError, match=r"true_answer: .* is a date or a time\. Write each as a number"):
        read_classes_or_estimates(trials, Layout())


@pytest.mark.parametrize("spelling", ["Euro {:g}", "RM{:g}", "Rs. {:g}/-", "about {:g} or so"])
def test_estimates_in_words_that_are_no_known_unit_are_not_taken_for_classes(spelling):
    with pytest.raises(InputError, match="Write them as plain numbers"):
        read_classes_or_estimates(written(study(1200), spelling.format), Layout())


def test_a_percent_sign_on_some_cells_does_not_shrink_them():
    trials = study(20)
    mixed = trials.assign(ai_answer=trials.ai_answer.map("{:g}%".format))
    mixed["final_answer"] = [f"{x:g}{'%' * (row % 9 == 0)}" for row, x in enumerate(trials.final_answer)]
    np.testing.assert_allclose(read_trials(mixed, ESTIMATES).frame[ANSWERS], trials[ANSWERS])


def test_percentages_among_proportions_become_proportions():
    trials = written(study(0.1, 2), lambda x: min(x, 1))
    mixed = trials.assign(ai_answer=trials.ai_answer.map("{:.0%}".format))
    np.testing.assert_allclose(read_trials(mixed, ESTIMATES).frame[ANSWERS], trials[ANSWERS])


def test_padded_decimals_beside_whole_answers_are_not_thousands():
    trials = study(300).assign(true_answer=study(300, 2).true_answer.clip(upper=999))
    padded = trials.assign(true_answer=trials.true_answer.map("{:.3f}".format))
    np.testing.assert_allclose(read_trials(padded, ESTIMATES).frame.true_answer, trials.true_answer)


@pytest.mark.parametrize(
    ("spell", "cell", "reason"),
    [
        ("{:g}", "250k", "letters"),
        ("${:g}", "€250", "another unit"),
        ("USD {:g}", "EUR 250", "another unit"),
        ("{:g} kg", "3 lb", "another unit"),
        ("{:g}", "200-300", "not a number"),
        ("{:g}", "1,234", "ambiguous"),
    ],
)
def test_a_cell_in_doubt_is_refused_with_its_row(spell, cell, reason):
    trials = written(study(200), spell.format)
    trials.loc[7, "final_answer"] = cell
    with pytest.raises(InputError, match=f"row 8, column final_answer: '{cell}'.*{reason}"):
        read_trials(trials, ESTIMATES)
