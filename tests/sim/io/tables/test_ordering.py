import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trustsim.sim.errors import InputError
from trustsim.sim.io.tables.layout import Layout
from trustsim.sim.io.tables.trials import read_trials


def order(rows, **settings):
    """Rows such as "a1 b1+": block, trial, and + for carry_on. In the result, | marks a fresh start."""
    cells = [("p", row[0], int(row[1:].rstrip("+")), row.endswith("+"), 1) for row in rows.split()]
    data = pd.DataFrame(cells, columns=["person", "block", "trial", "carry_on", "human_correct"])
    frame = read_trials(data, Layout.from_settings(settings)).frame
    return " ".join(f"{'|' * row.fresh}{row.block}{row.trial}" for row in frame.itertuples())


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("a4 z1 a3 z2", "|z1 z2 |a3 a4"),
        ("a1 b2 a3", "|a1 |b2 |a3"),
        ("b2 a2 b1 a1", "|a1 a2 |b1 b2"),
        ("b9+ a5+ z1", "|z1 a5 b9"),
        ("a2+ z2 a1+ z1", "|z1 z2 a1 a2"),
        ("z1 z2 m1+ m2+ a1+ a2+", "|z1 z2 m1 m2 a1 a2"),
        ("z1 z2 m1 m2 a1+ a2+", "|z1 z2 |m1 m2 a1 a2"),
        ("a1+ a2+", "|a1 a2"),
    ],
)
def test_order_and_fresh_starts(rows, expected):
    assert order(rows) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("z1 m1+ a1+ z2 m2+ a2+", "from which block"),
        ("z2 z1 m1+ m2+ a1+ a2+", "from which block"),
        ("a1+ a2+ m1+ m2+ z1 z2", "from which block"),
        ("a1 b2+ b3", "both 0 and 1"),
        ("a1 a2 a1", "row 3, column trial: person 'p' in block 'a' has trial 1 twice.*row 1"),
        ("a1 a2 A3", "row 3, column block: 'A' looks like 'a'"),
    ],
)
def test_refusals(rows, message):
    with pytest.raises(InputError, match=message):
        order(rows)


def test_block_order_settles_it():
    assert order("a1+ m1+ z1 a2+", block_order=["z", "m", "a"]) == "|z1 m1 a1 a2"
    with pytest.raises(InputError, match="'m' is not in block_order"):
        order("a1+ m1+ z1", block_order=["z", "a"])
    with pytest.raises(InputError, match="contradict block_order"):
        order("a1 z2", block_order=["z", "a"])


def test_numbering_in_file_order():
    assert order("z5 z5 a1 z2", numbering="file") == "|z1 z2 |a3 |z4"


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.data(), st.booleans())
def test_shuffling_changes_nothing(data, restart):
    rows = [
        (person, block, trial + (0 if restart else 10 * at), data.draw(st.booleans()))
        for person in ("7", "007", "p10", "p2")
        for at, block in enumerate(data.draw(st.permutations("abc")))
        for trial in (1, 2, 4)
    ]
    tidy, shuffled = (
        read_trials(pd.DataFrame(cells, columns=["person", "block", "trial", "human_correct"])).frame
        for cells in (rows, data.draw(st.permutations(rows)))
    )
    pd.testing.assert_frame_equal(tidy, shuffled)
    assert list(tidy.person.unique()) == ["007", "7", "p2", "p10"]
    assert list(tidy.fresh) == [True, False, False] * 12
