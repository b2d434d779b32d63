"""The review window's dialogs."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from PyQt6.QtWidgets import QFileDialog, QMessageBox, QWidget

from c3vision.triage.export import Request, export_job
from c3vision.triage.review import Review

_N_RANKED = 1000
# Each kind of file, with its suffix and what it takes besides the accepted.
_EXPORTS: dict[str, tuple[str, dict[str, Any]]] = {
    "Table (*.csv)": (".csv", {}),
    "JSON (*.json)": (".json", {}),
    "Contact sheet (*.html)": (".html", {}),
    "Folder of copies (*)": ("", {}),
    f"The first {_N_RANKED} of the ranking (*.csv)": (".csv", {"ranked": _N_RANKED}),
    f"The accepted, filled out to {_N_RANKED} (*.csv *.trec)": (
        ".csv",
        {"fill": _N_RANKED},
    ),
}
_SCENE_EXPORTS: dict[str, tuple[str, dict[str, Any]]] = {
    "GeoPackage (*.gpkg)": (".gpkg", {}),
    "Shapefile (*.shp)": (".shp", {}),
    "GeoJSON (*.geojson)": (".geojson", {}),
    "KML (*.kml)": (".kml", {}),
    f"The first {_N_RANKED} chips (*.gpkg *.shp *.geojson *.kml)": (
        ".gpkg",
        {"ranked": _N_RANKED},
    ),
    "Heat map (*.tif)": (".tif", {}),
}


def ask_export(parent: QWidget, review: Review) -> Callable[[], str] | None:
    """Ask what to export and where, and give the job of doing so."""
    kinds = _EXPORTS | (_SCENE_EXPORTS if review.collection.chip else {})
    name, kind = QFileDialog.getSaveFileName(
        parent, "Export", "accepted", ";;".join(kinds)
    )
    if not name:
        return None
    suffix, extent = kinds[kind]
    out = Path(name if Path(name).suffix else name + suffix)
    # The dialog has asked before replacing the very name that was typed, and no other.
    if out != Path(name) and out.exists():
        answer = QMessageBox.question(
            parent, "Export", f"<p>Replace {escape(out.name)}?</p>"
        )
        if answer != QMessageBox.StandardButton.Yes:
            return None
    return export_job(review, Request(out, out.exists(), **extent))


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
