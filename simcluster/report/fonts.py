"""Find installed fonts for the letters that Matplotlib's own font lacks, such as Chinese ones."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font


def fallbacks(text: str) -> list[str | None]:
    """Return a font family for each letter that the usual font lacks, or None if no font has it."""
    usual = _font(findfont(FontProperties()))
    letters = filter(str.isprintable, text)
    return [_family_with(letter) for letter in letters if not usual.get_char_index(ord(letter))]


@cache
def _family_with(letter: str) -> str | None:
    font = next((font for font in _installed() if font.get_char_index(ord(letter))), None)
    if font:
        _register(font.fname)
    return font and font.family_name


@cache
def _installed() -> list[FT2Font]:
    """Return the machine's fonts, upright sans-serif first. Matplotlib's list may be stale."""
    fonts = []
    for path in sorted(findSystemFonts()):
        with suppress(OSError, RuntimeError):  # A file may be damaged, or not a font.
            fonts.append(FT2Font(path))
    usable = [f for f in fonts if f.scalable and not f.family_name.lstrip(".").startswith("Last")]
    return sorted(usable, key=lambda f: (f.style_name != "Regular", "Sans" not in f.family_name))


_font = cache(FT2Font)
_register = cache(fontManager.addfont)
