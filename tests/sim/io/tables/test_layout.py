import pytest

from trustsim.sim.errors import InputError
from trustsim.sim.io.tables.layout import SETTINGS, Layout, Span


def test_the_stated_defaults_are_the_defaults():
    assert Layout.from_settings({key: setting.default for key, setting in SETTINGS.items()}) == Layout()


def test_headers_are_normalised_and_may_hold_dots():
    layout = Layout.from_settings(
        {"columns": {"person": " Subject ID"}, "drop": {"Resp": {"keys": ["a", None], "rt": {"max": 0.2}}}}
    )
    assert layout.header("person") == "subject_id"
    assert layout.drop == {"resp.keys": ("a", None), "resp.rt": Span(float("-inf"), 0.2)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"colums": {}}, "Did you mean columns"),
        ({"columns": {"persn": "S"}}, "Did you mean person"),
        ({"columns": "S"}, "columns.NAME=VALUE"),
        ({"columns": {"trial": ["a", "b"]}}, "one header"),
        ({"keep": "main"}, "keep.phase"),
        ({"keep": {"rt": {"min": 2, "max": 1}}}, "min no greater"),
        ({"drop": {"phase": []}}, "drop.phase must be"),
        ({"scale": {"trust": [1, 1]}}, "two values"),
        ({"scale": {"trust": {"min": 1, "max": 7}}}, r"\[low,high\]"),
        ({"scale": {"relied": {"ai": 2}}}, "0 or 1"),
        ({"scale": {"ai_answer": [0, 1]}}, "rename answers"),
        ({"numbering": True}, "column or file"),
        ({"difficulty": "items", "columns": {"difficulty": "d"}}, "not both"),
        ({"block_order": ["a", "a"]}, "each block once"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        Layout.from_settings(settings)
