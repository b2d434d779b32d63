"""Arguments that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from c3vision.eeg.sources import SourceSpec

CollectionPath = Annotated[
    Path, Argument(metavar="COLLECTION", help="Made by `c3vision index`.")
]
SessionOut = Annotated[
    Path, Option(metavar="SESSION", help="A new folder for the sitting.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is at --out.")]
ProtocolFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Settings in TOML; see calibration/standard.toml."),
]
Stream = Annotated[
    str | None,
    Option(metavar="NAME", help="The EEG stream to use, in an XDF file with several."),
]
Headless = Annotated[
    bool, Option("--headless", help="Use no screen and wait for no key.")
]
Difficulty = Annotated[
    str,
    Option(
        metavar="LEVEL", help="Of the simulated viewer: easy, typical, hard or blind."
    ),
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Fix the random choices.")]
Decoder = Annotated[
    str, Option(metavar="NAME", help="extended, hdca (as published) or sliding.")
]
Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="posterior; the published tag, gtam, ldst, manifold or resort; or eeg, "
        "the scores alone.",
    ),
]
Weights = Annotated[
    str,
    Option(
        metavar="NAME|FOLDER",
        help="DINOv2-small on Hugging Face, or a folder with its model.safetensors.",
    ),
]
StartFrom = Annotated[
    Path | None,
    Option(
        metavar="MODEL",
        help="The viewer's earlier model, so that a brief calibration is enough.",
    ),
]
TargetEvents = Annotated[
    list[str] | None,
    Option(metavar="EVENT", help="A name or code of the targets. May be repeated."),
]
NontargetEvents = Annotated[
    list[str] | None,
    Option(metavar="EVENT", help="A name or code of the distractors. May be repeated."),
]
StimulusEvents = Annotated[
    list[str] | None,
    Option(
        metavar="EVENT",
        help="A name or code of stimuli with no label. May be repeated.",
    ),
]
ModelPath = Annotated[
    Path,
    Option(
        "--model", metavar="MODEL", help="A model's file, or a calibration's folder."
    ),
]
Seconds = Annotated[
    float | None, Option(min=0, metavar="N", help="Stop after this long.")
]
Prior = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A detector's table, with the columns item and probability.",
    ),
]
Verdicts = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Certain labels: a table with the columns item and label (1 or 0).",
    ),
]
Reviewed = Annotated[
    Path,
    Argument(metavar="SESSION|COLLECTION", help="A search's folder, or a collection."),
]
ReviewedScores = Annotated[
    Path | None,
    Option(
        metavar="FILE|SESSION", help="Rank a collection by these, as from `replay`."
    ),
]
Detector = Annotated[
    str,
    Option(
        metavar="NAME|FILE",
        help="Of shots: network, the paper's knn, or from `train-shots`.",
    ),
]
Query = Annotated[
    str | None,
    Option(metavar="WORDS", help="Start from the shots in which this is said."),
]
SessionPath = Annotated[Path, Argument(metavar="SESSION", help="A sitting's folder.")]
LiveStream = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="An LSL stream's name or source id, or actiview://localhost:8888.",
    ),
]
Network = Annotated[
    bool, Option("--network", help="Look for EEG on the lab network too.")
]
Unit = Annotated[
    str | None, Option(metavar="V|mV|uV", help="If the stream states the wrong unit.")
]
Cap = Annotated[
    Path | None,
    Option(metavar="FILE", help="Electrode names; see calibration/biosemi64.csv."),
]


def source(
    stream: str | None, network: bool, unit: str | None, cap: Path | None
) -> "SourceSpec":
    """Gather the options that say where live EEG comes from."""
    from c3vision.eeg.sources import SourceSpec, read_cap

    return SourceSpec(stream, network, unit, read_cap(cap))
