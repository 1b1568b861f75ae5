import io
import warnings

from trustsim.sim.reports import style


def test_an_installed_font_backs_up_the_default_and_missing_letters_raise_no_warning(monkeypatch):
    monkeypatch.setattr(style, "FALLBACK_FONTS", ("No Such Font", "STIXGeneral"))  # Ships with Matplotlib.
    with warnings.catch_warnings(action="error"), style.house_style():
        figure, (axis,) = style.panels(1)
        title = axis.set_title("統制群")
        figure.savefig(io.BytesIO(), format="png")
    assert title.get_fontfamily() == ["DejaVu Sans", "STIXGeneral"]
