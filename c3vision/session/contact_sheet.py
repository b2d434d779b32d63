"""Rankings side by side, as a picture."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageFont, ImageOps

from c3vision.collection.store import Collection

_COLUMNS = 5
_CELL = 124
_MARGIN = 24
_TOP = 122
_PAPER, _INK, _FAINT = "#fafafa", "#1c1c1c", "#5f6368"
_HIT, _MISS = "#009e73", "#d55e00"  # Distinct in all common colour blindness.


@dataclass(frozen=True)
class Panel:
    """The top of one ranking."""

    title: str
    caption: str
    ids: Sequence[str]


def draw_contact_sheet(
    collection: Collection, title: str, panels: Sequence[Panel], targets: Container[str]
) -> Image.Image:
    """Draw each panel's thumbnails in rank order, framed as hit or miss."""
    n_rows = -(-max(len(panel.ids) for panel in panels) // _COLUMNS)
    width = _COLUMNS * _CELL + _MARGIN
    sheet = Image.new(
        "RGB",
        (len(panels) * width + _MARGIN, _TOP + n_rows * _CELL + 2 * _MARGIN),
        _PAPER,
    )
    draw = ImageDraw.Draw(sheet)

    def write(x: int, y: int, text: str, size: int, colour: str) -> None:
        draw.text((x, y), text, colour, ImageFont.load_default(size))

    write(_MARGIN, 18, title, 20, _INK)
    write(
        _MARGIN,
        sheet.height - 38,
        "Best first. Green frame: a target. Orange frame and cross: not one.",
        15,
        _FAINT,
    )
    for number, panel in enumerate(panels):
        left = _MARGIN + number * width
        write(left, 62, panel.title, 24, _INK)
        write(left, 94, panel.caption, 16, _FAINT)
        for place, item in enumerate(panel.ids):
            x, y = left + place % _COLUMNS * _CELL, _TOP + place // _COLUMNS * _CELL
            picture = ImageOps.fit(
                collection.picture(item, _CELL), (_CELL - 14, _CELL - 14)
            )
            sheet.paste(
                ImageOps.expand(picture, 4, _HIT if item in targets else _MISS), (x, y)
            )
            if item not in targets:
                draw.rectangle((x, y, x + 24, y + 24), _MISS)
                draw.line((x + 7, y + 7, x + 17, y + 17), "white", 3)
                draw.line((x + 7, y + 17, x + 17, y + 7), "white", 3)
    return sheet
