"""Names in a script that Matplotlib's font lacks are drawn with another, or get a note."""

import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

from simcluster.report import fonts, style
from tests.study.helpers import SMALL, cli


@pytest.fixture
def installed(monkeypatch):
    """The list of font files on the machine, which starts empty."""
    files = []
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: files)
    caches = (fonts._installed, fonts._family_with)
    for cached in caches:
        cached.cache_clear()
    yield files
    for cached in caches:
        cached.cache_clear()


def font_with(letter, path):
    """A font whose only letter is a triangle three ems wide."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((0, 800))
    pen.lineTo((3000, 0))
    pen.closePath()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "letter"])
    builder.setupCharacterMap({ord(letter): "letter"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "letter": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "letter": (3000, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_an_installed_font_fills_in(installed, tmp_path):
    (tmp_path / "broken.ttf").write_text("not a font")
    installed += [str(tmp_path / "broken.ttf"), font_with("日", tmp_path / "triangle.ttf")]
    plot, (axes,) = style.figure("a title")
    axes.set_yticks([0.5], ["日"])
    with warnings.catch_warnings(action="error"):
        style.png(plot)
    three_ems = 3 * style.FONT_SIZE / 72
    drawn = axes.get_yticklabels()[0].get_window_extent().width / plot.dpi
    assert drawn == pytest.approx(three_ems, rel=0.05)


def test_without_a_font_there_is_one_note(installed, tmp_path):
    policies = "policies: {日本語: {}, 非同期: {checkpoint.interval: 1 h}}"
    (tmp_path / "a.yaml").write_text(SMALL + policies, encoding="utf-8")
    outcome = cli("run", tmp_path / "a.yaml", "--out", tmp_path / "out")
    assert (outcome.exit_code, outcome.stderr.count("note: no installed font")) == (0, 1)
