"""Exporting a session as EEG-BIDS."""

import json
import re
from contextlib import closing
from pathlib import Path

from c3vision.eeg.events import NAMES
from c3vision.eeg.quality import STATUS_NAMES
from c3vision.session.store import EEG_FILE, SessionStore
from c3vision.utils.errors import InputError
from c3vision.utils.storage import check_new_folder
from c3vision.utils.tables import write_table

_COLUMNS = {
    "trial_type": "target or nontarget in a calibration; image where the class is not known.",
    "sample": "The onset as a sample of the recording, counted from 0.",
    "item": "The image's path within its collection.",
    "block": "The block, counted from 1.",
    "score": "The live decoder's natural-log likelihood ratio, target to distractor.",
    "reason": "Why there is no score, or what spoiled it.",
}


def export_bids(
    session: Path, root: Path, subject: str, label: str | None, mains: float | None
) -> Path:
    """Add a session to a data set, as the next run of its task, and return its recording.

    If it is there already, that run is replaced. The subject is only ever the code that is
    given here, and no date is written.
    """
    import mne
    import mne_bids

    for option, value in ("--subject", subject), ("--session", label):
        if value is not None and not re.fullmatch(r"[A-Za-z0-9]+", value):
            raise InputError(
                f"{option} {value!r} is not a BIDS label. Use a code of letters and "
                "digits, such as 01."
            )
    if not (root / "dataset_description.json").exists():
        check_new_folder(root)
    with closing(SessionStore.open(session)) as store:
        if store.running:
            raise InputError(
                f"{session} is still running. Export it when it has ended."
            )
        properties = store.properties
        layout = store.layout
        recording = store.recording()
        stimuli = [shown for shown in store.stimuli() if shown.sample is not None]
    if not recording.n_samples:
        raise InputError(f"{session} holds no EEG. Export another session.")
    if not root.exists():
        root.mkdir(0o700, parents=True)
    path = mne_bids.BIDSPath(
        subject,
        label,
        properties["kind"],
        run=1,
        datatype="eeg",
        suffix="eeg",
        extension=".vhdr",
        root=root,
    )
    for sidecar_file in root.glob("sub-*/**/*_eeg.json"):
        if properties["key"] in sidecar_file.read_text("utf-8"):
            earlier = mne_bids.get_bids_path_from_fname(sidecar_file)
            if (earlier.subject, earlier.session) != (subject, label):
                raise InputError(
                    f"{session} is in {root} already, as {sidecar_file.stem}. Give "
                    "that subject and session to replace it, or delete its files."
                )
            path.update(run=earlier.run)
            break
    else:
        while path.fpath.exists():
            path.update(run=int(path.run) + 1)
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_brainvision(session / EEG_FILE, eog=[]).set_annotations(
            None
        )
        raw.info["line_freq"] = mains
        kinds = {
            name: "eeg"
            if at in layout.eeg
            else "stim"
            if name in STATUS_NAMES
            else "misc"
            for at, name in enumerate(raw.ch_names)
        }
        raw.set_channel_types(kinds, on_unit_change="ignore")
        mne_bids.write_raw_bids(raw, path, overwrite=True)
        description = "Images in rapid serial visual presentation."
        if properties["simulated"]:
            description += " The EEG is simulated."
        headless = [run["headless"] for run in properties.get("runs", [])]
        if any(headless):
            shown = "no" if all(headless) else "not every"
            description += f" It was a rehearsal, in which {shown} image was shown."
        mne_bids.update_sidecar_json(
            path.copy().update(extension=".json"),
            {
                "TaskDescription": description,
                "Manufacturer": "n/a",
                "c3visionSession": properties["key"],
            },
        )
    events = path.copy().update(suffix="events", extension=".tsv").fpath
    rows = [
        [
            s.sample / layout.sfreq,
            s.duration,
            NAMES[s.label],
            s.sample,
            s.item,
            s.block,
            s.score.value,
            s.score.reason,
        ]
        for s in stimuli
        if s.sample is not None
    ]
    write_table(
        events,
        ["onset", "duration", *_COLUMNS],
        [["n/a" if cell in {None, ""} else cell for cell in row] for row in rows],
        "\t",
    )
    sidecar = {column: {"Description": text} for column, text in _COLUMNS.items()}
    events.with_suffix(".json").write_text(
        json.dumps(sidecar, indent=2), encoding="utf-8"
    )
    return Path(path.fpath)
