"""Light and dark palettes."""

from PyQt6.QtGui import QColor, QPalette


def palette(dark: bool) -> QPalette:
    """Make the palette of a theme."""
    window, base, cell, text = (
        ("#26282c", "#1a1b1e", "#34373c", "#e8eaed")
        if dark
        else ("#f1f3f4", "#ffffff", "#e3e6e9", "#1c1c1c")
    )
    colours, role = QPalette(QColor(window), QColor(window)), QPalette.ColorRole
    for roles, colour in [
        ([role.Base], base),
        ([role.AlternateBase], cell),
        ([role.Text, role.WindowText, role.ButtonText], text),
        ([role.PlaceholderText], "#8a8f98"),
        ([role.Highlight], "#4c9be8" if dark else "#0072b2"),
        ([role.HighlightedText], "#ffffff"),
    ]:
        for one in roles:
            colours.setColor(one, QColor(colour))
    return colours
