"""What a user would write with other tools, for speed.py. Each imports only what it needs."""

import pickle
from pathlib import Path

import numpy as np
from speed_table import serve


def _load(path):
    return pickle.loads(Path(path).read_bytes())


def pytorch_photographs(folder):
    from indexing_peer import Image, embed, load

    return lambda: embed(load(), map(Image.open, Path(folder).glob("*.jpg")))


def pytorch_query(picture, features):
    from indexing_peer import Image, embed, load

    model, stored = load(), np.load(features)
    return lambda: np.argsort(-stored @ embed(model, [Image.open(picture)])[0])


def pytorch_chips(path):
    """Embed 160-pixel chips at our scale: 8 tokens a side."""
    from indexing_peer import Image, embed, load

    def work():
        scene = Image.open(path)
        corners = range(0, scene.width - 160, 140)
        chips = (scene.crop((x, y, x + 160, y + 160)) for y in corners for x in corners)
        embed(load(), chips, 112)

    return work


def scenedetect_shots(path):
    from scenedetect import ContentDetector, detect

    return lambda: detect(path, ContentDetector())


def scenedetect_and_pytorch(path):
    import cv2
    from indexing_peer import Image, embed, load

    find = scenedetect_shots(path)

    def key_frames():
        capture = cv2.VideoCapture(path)
        for start, end in find():
            capture.set(cv2.CAP_PROP_POS_MSEC, 500 * (start.seconds + end.seconds))
            yield Image.fromarray(capture.read()[1][..., ::-1])

    return lambda: embed(load(), key_frames())


def neighbours(path):
    from sklearn.neighbors import kneighbors_graph
    from sklearn.preprocessing import normalize

    return lambda: kneighbors_graph(normalize(np.load(path)["features"]), 10, n_jobs=-1)


def bag_of_words(folder):
    """Work at the size of our thumbnails."""
    import cv2
    from sklearn.cluster import MiniBatchKMeans

    def work():
        sift = cv2.SIFT.create()
        small = (
            cv2.resize(cv2.imread(path, 0), (160, 120))
            for path in Path(folder).iterdir()
        )
        described = (sift.detectAndCompute(grey, None)[1] for grey in small)
        found = [one for one in described if np.size(one) > 1]
        words = MiniBatchKMeans(65).fit(np.vstack(found))
        return [np.bincount(words.predict(one), minlength=65) for one in found]

    return work


def stacked_svms(folder, labels):
    """Fuse an SVM for each of our own descriptions by stacking."""
    import pandas as pd
    from sklearn.compose import ColumnTransformer
    from sklearn.ensemble import StackingClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import SVC

    from c3vision import Collection
    from c3vision.retrieval.modalities import describe_items

    def work():
        table = pd.read_csv(labels)
        described = describe_items(collection := Collection(folder))
        X = np.hstack([*described.values()])
        edges = np.cumsum([0, *(one.shape[1] for one in described.values())])
        svms = [
            (
                name,
                make_pipeline(
                    ColumnTransformer(
                        [("", "passthrough", slice(*edges[at : at + 2]))]
                    ),
                    SVC(C=3),
                ),
            )
            for at, name in enumerate(described)
        ]
        for concept in table.concept.unique():
            stack = StackingClassifier(svms, cv=4)
            stack.fit(
                X[collection.rows(table["item"])], table.concept == concept
            ).predict_proba(X)

    return work


def nearest(features):
    from sklearn.metrics.pairwise import cosine_similarity

    stored = np.load(features, mmap_mode="r")
    return lambda: np.argsort(-cosine_similarity(stored[:30], stored).max(axis=0))


def lsa(model, words):
    from sklearn.metrics.pairwise import cosine_similarity

    pipeline, vectors = _load(model)
    return lambda: np.argsort(
        -cosine_similarity(pipeline.transform([words]), vectors)[0]
    )


def templates(path):
    import cv2

    def work():
        grey = cv2.imread(path, cv2.IMREAD_GRAYSCALE)
        for at in range(100, 1000, 200):
            cv2.matchTemplate(
                grey, grey[at : at + 60, at : at + 60], cv2.TM_CCOEFF_NORMED
            )

    return work


def label_spreading(graph, ids, scores, out=None, alpha=0.2, n_solves=1):
    import pandas as pd
    from scipy import sparse
    from sklearn.semi_supervised import LabelSpreading

    weights = sparse.load_npz(graph)
    items = pd.Index(np.load(ids))
    table = pd.read_csv(scores)
    labels = np.full(len(items), -1)
    labels[items.get_indexer(table["item"])] = table.score > table.score.quantile(0.98)

    def work():
        model = LabelSpreading(
            lambda *_: weights.copy(), alpha=float(alpha), max_iter=2000
        )
        for _ in range(int(n_solves)):
            model.fit(np.zeros((len(items), 1)), labels)
        chances = model.label_distributions_[:, 1]
        ranked = pd.Series(chances, items).sort_values(ascending=False)
        return ranked.to_csv(out) if out else ranked.index.tolist()

    return work


def _epochs(raw, events=None):
    import mne

    events = mne.find_events(raw, verbose="error") if events is None else events
    raw.pick(range(64)).filter(0.5, 16, method="iir", phase="forward", verbose="error")
    return mne.Epochs(
        raw, events, None, 0, 1, None, decim=51, preload=True, verbose="error"
    )


def mne_train(path, out):
    import mne
    from eeg_peer import xdawn
    from sklearn.model_selection import cross_val_predict

    model = xdawn()

    def work():
        epochs = _epochs(mne.io.read_raw(path, preload=True, verbose="error"))
        X, y = epochs.get_data(), epochs.events[:, 2] == 1
        cross_val_predict(model, X, y)
        Path(out).write_bytes(pickle.dumps(model.fit(X, y)))

    return work


def mne_replay(path, model):
    import mne

    fitted = _load(model)

    def work():
        raw = mne.io.read_raw(path, preload=True, verbose="error")
        events = (
            mne.events_from_annotations(raw, verbose="error")[0]
            if len(raw.annotations)
            else None
        )
        fitted.decision_function(_epochs(raw, events).get_data())

    return work


def xdawn_fit(path):
    from eeg_peer import xdawn
    from sklearn.model_selection import cross_val_predict

    stored, model = dict(np.load(path)), xdawn()
    # Our scores are calibrated on held-out folds, so the peer's must be too.
    return lambda: (
        cross_val_predict(model, stored["X"], stored["y"]),
        model.fit(stored["X"], stored["y"]),
    )


def xdawn_score(path):
    from eeg_peer import xdawn

    X, y = np.load(path).values()
    model = xdawn().fit(X[:500], y[:500])
    return lambda: model.decision_function(X)


def mne_report(header, out):
    import mne

    def work():
        raw = mne.io.read_raw(header, preload=True, verbose="error")
        epochs = _epochs(raw, mne.events_from_annotations(raw, verbose="error")[0])
        report = mne.Report(verbose="error")
        report.add_evokeds(epochs.average().set_montage("biosemi64"), n_time_points=10)
        report.save(out, open_browser=False, overwrite=True)

    return work


def nilearn_selection(run, landmarks, events, confounds):
    """Stop after the ANOVA, since no kept library has CFS."""
    import pandas as pd
    from nilearn.connectome import ConnectivityMeasure
    from nilearn.maskers import NiftiSpheresMasker
    from sklearn.covariance import EmpiricalCovariance
    from sklearn.feature_selection import SelectFpr

    def work():
        masker = NiftiSpheresMasker(
            pd.read_csv(landmarks).to_numpy(), 5, detrend=True, t_r=1.5
        )
        series = masker.fit_transform(run, confounds=pd.read_csv(confounds, sep="\t"))
        table = pd.read_csv(events, sep="\t")
        shots = np.split(series[3:], len(table))
        measure = ConnectivityMeasure(
            EmpiricalCovariance(), "correlation", vectorize=True, discard_diagonal=True
        )
        SelectFpr(alpha=0.005).fit(measure.fit_transform(shots), table.trial_type)

    return work


def twin_gp_one_by_one(space, features):
    """Minimise our own cost for each item, as the paper does."""
    from scipy.optimize import minimize

    from c3vision.brainspace import BrainSpace, TwinGP

    loaded, looks = BrainSpace.load(space), np.load(features)
    model = TwinGP().fit(loaded.looks, loaded.responses)

    def place(look):
        near = np.exp(-model.gamma_x_ * np.square(model.X_train_ - look).sum(axis=1))
        mu = (near @ model._inverse_x)[None]
        nu = 1 + model.noise_x - mu @ near
        return minimize(
            lambda out: [part[0] for part in model._cost(out[None], mu, nu)],
            (mu @ model._outputs)[0],
            jac=True,
            method="L-BFGS-B",
        )

    return lambda: list(map(place, looks))


if __name__ == "__main__":
    serve(globals())
