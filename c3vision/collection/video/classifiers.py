"""Telling whether a frame is ordinary, begins a shot, or lies in a gradual transition."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from c3vision.collection.video import signatures
from c3vision.utils.archives import read_archive, write_archive
from c3vision.utils.arrays import Floats, Ints, Pixels
from c3vision.utils.errors import InputError, check_choice
from c3vision.utils.storage import PathLike, as_path

FORMAT_VERSION = 1
ORDINARY, CUT, GRADUAL, UNSURE = 0, 1, 2, -1
BUILT_IN = ("network", "knn")
REDUCTIONS = ("mi", "random", "none")
N_NEIGHBOURS = 11
_N_KEPT = 90
_N_BINS = 8
_FOLDER = Path(__file__).parent / "detectors"
_GRADUAL_ODDS = 0.12
_HIDDEN = (96, 48)


@dataclass(frozen=True)
class Network:
    """A small neural network on `signatures.network_features`."""

    arrays: dict[str, Any]

    def features(self, frames: Pixels) -> Floats:
        """Describe all frames but the margins."""
        return signatures.network_features(frames)

    def classify(self, features: Floats) -> Floats:
        """Give each frame's values for a cut and for a gradual transition; over 0.5 is one."""
        values = (features - self.arrays["mean"]) / self.arrays["scale"]
        for layer in range(len(_HIDDEN) + 1):
            values = values.clip(0) if layer else values
            values = (
                values @ self.arrays[f"weights{layer}"] + self.arrays[f"bias{layer}"]
            )
        # Gradual transitions are far rarer in real footage than in what trained the network.
        odds = np.exp(values - values.max(axis=1, keepdims=True)) * [
            1,
            1,
            _GRADUAL_ODDS,
        ]
        return np.asarray(odds[:, 1:] / odds.sum(axis=1, keepdims=True))

    def fit(
        self, features: Floats, labels: Ints, epochs: Iterable[object]
    ) -> "Network":
        """Train, carrying on from these weights if there are any."""
        from sklearn.neural_network import MLPClassifier

        arrays = self.arrays or {
            "mean": features.mean(axis=0),
            "scale": features.std(axis=0) + 1e-3,
        }
        inputs = (features - arrays["mean"]) / arrays["scale"]
        rate = 1e-4 if self.arrays else 1e-3
        model = MLPClassifier(
            _HIDDEN,
            alpha=0.03,
            batch_size=min(512, len(labels)),
            learning_rate_init=rate,
            random_state=0,
        )
        model.partial_fit(inputs, labels, classes=[ORDINARY, CUT, GRADUAL])
        layers = {f"weights{at}": array for at, array in enumerate(model.coefs_)}
        layers |= {f"bias{at}": array for at, array in enumerate(model.intercepts_)}
        for name in layers.keys() & self.arrays.keys():
            layers[name][:] = self.arrays[name]
        # Averaging the late epochs takes out the jitter of single steps.
        average = {name: array.copy() for name, array in layers.items()}
        for _ in epochs:
            model.partial_fit(inputs, labels)
            for array in layers.values():  # Subnormal numbers would slow every product.
                array[abs(array) < 1e-6] = 1e-6
            average = {
                name: 0.75 * average[name] + 0.25 * layers[name] for name in layers
            }
        return Network(arrays | average)


@dataclass(frozen=True)
class Neighbours:
    """The detector of Cooper et al. (2005): a vote of the 11 nearest training frames.

    Attributes
    ----------
    kappa : int
        So many votes make a boundary. Fewer find more, and more false ones.
    """

    arrays: dict[str, Any]
    lag: int = 10
    kappa: int = 6
    reduction: str = "mi"

    def __post_init__(self) -> None:
        check_choice("reduction", self.reduction, REDUCTIONS)
        if self.lag not in (5, 10):
            raise InputError(
                f"A lag of {self.lag} frames cannot be used. Give 5 or 10."
            )
        if not 1 <= self.kappa <= N_NEIGHBOURS:
            raise InputError(f"Kappa counts votes. Give 1 to {N_NEIGHBOURS}.")

    def features(self, frames: Pixels) -> Floats:
        """Describe all frames but the margins."""
        return signatures.chi_square_features(frames, self.lag)

    def classify(self, features: Floats) -> Floats:
        """Give each frame's values for a cut and for a gradual transition; over 0.5 is one."""
        votes = []
        for kind in CUT, GRADUAL:
            known = self.arrays[f"frames{kind}"].astype(np.float32)
            closeness = features @ self.arrays[f"projection{kind}"] @ known.T
            closeness -= np.square(known).sum(axis=1) / 2
            nearest = np.argpartition(closeness, -N_NEIGHBOURS)[:, -N_NEIGHBOURS:]
            votes.append((self.arrays["labels"][nearest] == kind).sum(axis=1))
        even = self.kappa - 0.5
        return np.asarray(
            np.interp(np.transpose(votes), [even / 2, even, N_NEIGHBOURS], [0, 0.5, 1])
        )

    def fit(
        self, features: Floats, labels: Ints, epochs: Iterable[object]
    ) -> "Neighbours":
        """Keep the transitions' frames and, as in the paper, a tenth of the others."""
        random = np.random.default_rng(0)
        share = max(0.1, 50 * N_NEIGHBOURS / len(labels))
        kept = (labels != ORDINARY) | (random.random(len(labels)) < share)
        features, labels = features[kept], labels[kept]
        arrays: dict[str, Any] = {"labels": labels.astype(np.int8)}
        for kind in CUT, GRADUAL:
            projection: Floats = np.eye(features.shape[1])
            if self.reduction == "mi":
                projection = projection[:, _most_informative(features, labels == kind)]
            elif self.reduction == "random":
                projection = random.normal(0, _N_KEPT**-0.5, (len(projection), _N_KEPT))
            arrays[f"projection{kind}"] = projection.astype(np.float32)
            arrays[f"frames{kind}"] = (features @ projection).astype(np.float16)
        return Neighbours(arrays, self.lag, self.kappa, self.reduction)


Detector = Network | Neighbours


def _most_informative(features: Floats, is_boundary: Any) -> Ints:
    """Greedily select features by mutual information with the class, to first order.

    A feature's worth is what it says of the class, less what it shares with those chosen
    that does not depend on the class (Vasconcelos and Vasconcelos 2004).
    """
    edges = np.quantile(features, np.linspace(0, 1, _N_BINS + 1)[1:-1], axis=0)
    bins = (features > edges[:, None]).sum(axis=0)
    y, n_features = is_boundary.astype(int)[:, None], features.shape[1]

    def entropy(codes: Ints) -> Floats:
        size = 2 * _N_BINS**2
        counts = np.bincount(
            (codes + np.arange(codes.shape[1]) * size).ravel(),
            minlength=size * codes.shape[1],
        )
        shares = counts.reshape(-1, size) / len(codes)
        return np.asarray(-(shares * np.log(shares + 1e-12)).sum(axis=1))

    relevance = entropy(bins) + entropy(y) - entropy(2 * bins + y)
    chosen, overlap = [int(relevance.argmax())], np.zeros(n_features)
    while len(chosen) < min(_N_KEPT, n_features):
        pairs = bins * _N_BINS + bins[:, chosen[-1:]]
        together = entropy(pairs) + entropy(y) - entropy(2 * pairs + y)
        overlap += relevance + relevance[chosen[-1]] - together
        worth = relevance - overlap / len(chosen)
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return np.array(chosen)


def fingerprint(detector: Detector) -> str:
    """Give a name that changes whenever the detector does."""
    digest = hashlib.sha256(str(_settings(detector)).encode())
    for _, array in sorted(detector.arrays.items()):
        digest.update(array.tobytes())
    return digest.hexdigest()[:16]


def _settings(detector: Detector) -> dict[str, Any]:
    return {name: value for name, value in vars(detector).items() if name != "arrays"}


def save_detector(detector: Detector, path: Path) -> None:
    """Write arrays and a JSON header."""
    header = {"kind": type(detector).__name__, "settings": _settings(detector)}
    write_archive(path, FORMAT_VERSION, header, detector.arrays)


def load_detector(name: PathLike) -> Detector:
    """Load ``network`` or ``knn``, which come with c3vision, or a user's file."""
    path = _FOLDER / f"{name}.npz" if name in BUILT_IN else as_path(name)
    maker = "`c3vision train-shots`, or give network or knn"
    with read_archive(path, FORMAT_VERSION, "shot detector", maker) as (header, arrays):
        kind = {"Network": Network, "Neighbours": Neighbours}[header["kind"]]
        detector: Detector = kind(arrays, **header["settings"])
        shape = 2 * signatures.MARGIN + 1, 3, signatures.HEIGHT, signatures.WIDTH
        # Woken threads of BLAS would spin against the decoder.
        with threadpool_limits(1):
            detector.classify(detector.features(np.zeros(shape, np.uint8)))
    return detector
