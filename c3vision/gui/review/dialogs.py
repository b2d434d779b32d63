"""The review window's dialogs."""

from collections.abc import Callable
from pathlib import Path

from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from c3vision.triage.export import export_job
from c3vision.triage.review import Review

_N_RANKED = 1000
# Each kind of file, with its suffix and how much of the ranking it takes.
_EXPORTS: dict[str, tuple[str, int | None]] = {
    "Table (*.csv)": (".csv", None),
    "JSON (*.json)": (".json", None),
    "Contact sheet (*.html)": (".html", None),
    "Folder of copies (*)": ("", None),
    f"The first {_N_RANKED} of the ranking (*.csv)": (".csv", _N_RANKED),
}
_SCENE_EXPORTS: dict[str, tuple[str, int | None]] = {
    "GeoPackage (*.gpkg)": (".gpkg", None),
    "Shapefile (*.shp)": (".shp", None),
    "GeoJSON (*.geojson)": (".geojson", None),
    "KML (*.kml)": (".kml", None),
    f"The first {_N_RANKED} chips (*.gpkg *.shp *.geojson *.kml)": (".gpkg", _N_RANKED),
    "Heat map (*.tif)": (".tif", None),
}


def ask_export(parent: QWidget, review: Review) -> Callable[[], str] | None:
    """Ask what to export and where, and give the job of doing so."""
    kinds = _EXPORTS | (_SCENE_EXPORTS if review.collection.chip else {})
    name, kind = QFileDialog.getSaveFileName(
        parent, "Export", "accepted", ";;".join(kinds)
    )
    if not name:
        return None
    suffix, ranked = kinds[kind]
    out = Path(name if Path(name).suffix else name + suffix)
    # The dialog has asked before replacing the very name that was typed, and no other.
    return export_job(review, out, ranked, overwrite=out == Path(name) and out.exists())


def list_keys(parent: QWidget, keys: dict[str, str]) -> None:
    """Show what each key does."""
    rows = (
        f"<tr><td><b>{key}</b>&emsp;</td><td>{name}</td></tr>"
        for key, name in keys.items()
    )
    QMessageBox(
        QMessageBox.Icon.NoIcon,
        "Keys",
        f"<table>{''.join(rows)}</table>",
        QMessageBox.StandardButton.Close,
        parent,
    ).open()
