"""Find installed fonts for the letters that Matplotlib's own font lacks, such as Chinese ones."""

from contextlib import suppress
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font


def fallbacks(text: str) -> tuple[list[FT2Font], bool]:
    """Return the further fonts that a text needs, and whether they cover all its letters."""
    found = [_font_with(letter) for letter in dict.fromkeys(text) if _is_lacking(letter)]
    return [font for font in dict.fromkeys(found) if font], None not in found


def _is_lacking(letter: str) -> bool:
    return letter.isprintable() and not _font(findfont(FontProperties())).get_char_index(
        ord(letter)
    )


@cache
def _font_with(letter: str) -> FT2Font | None:
    font = next((font for font in _installed() if font.get_char_index(ord(letter))), None)
    if font:
        _register(font.fname)
    return font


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
