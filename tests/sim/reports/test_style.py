import io
import warnings

import pytest
from matplotlib.artist import Artist

from trustsim.sim.reports import style, undocumented


def test_an_installed_font_backs_up_the_default_and_missing_letters_raise_no_warning(monkeypatch):
    monkeypatch.setattr(style, "FALLBACK_FONTS", ("No Such Font", "STIXGeneral"))  # Ships with Matplotlib.
    with warnings.catch_warnings(action="error"), style.house_style():
        figure, (axis,) = style.panels(1)
        title = axis.set_title("統制群")
        figure.savefig(io.BytesIO(), format="png")
    assert title.get_fontfamily() == ["DejaVu Sans", "STIXGeneral"]


@pytest.mark.parametrize(("newest", "is_patched"), [((3, 0), False), ((99, 0), True)])
def test_only_a_matplotlib_that_was_checked_is_patched(monkeypatch, newest, is_patched):
    name, untouched = "_update_set_signature_and_docstring", object()
    monkeypatch.setattr(Artist, name, untouched, raising=False)
    monkeypatch.setattr(undocumented, "NEWEST_CHECKED", newest)
    undocumented.skip_matplotlib_docstrings()
    assert (vars(Artist)[name] is not untouched) == is_patched
