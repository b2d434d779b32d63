"""Features that compare with a collection's: of outside pictures, and across collections."""

from contextlib import closing
from pathlib import Path

import numpy as np

from c3vision.collection.embedding import Embedder, load_embedder
from c3vision.collection.images import THUMBNAIL_SIZE, encode_thumbnail, read_example
from c3vision.collection.schema import read_embeddings
from c3vision.collection.store import Collection
from c3vision.utils.arrays import Floats, Ints
from c3vision.utils.errors import InputError


def embedder_of(collection: Collection) -> Embedder:
    """Load the network that made a collection's features."""
    if not (name := collection.properties["embedder"]):
        raise InputError(
            "This collection's features do not come from the network, so only its "
            "items can be examples."
        )
    return load_embedder(collection.properties["weights"], name)


def embed_picture(collection: Collection, path: Path) -> Floats:
    """Describe a picture from elsewhere as the collection's items are."""
    if collection.kind == "sift":
        from c3vision.collection.sift import count_words

        jpeg = encode_thumbnail(read_example(path, THUMBNAIL_SIZE))
        (features,) = count_words(lambda _: [jpeg], [""], collection.array("words"))
    elif collection.chip:
        from c3vision.collection.scenes.likeness import describe_picture

        pooled = describe_picture(embedder_of(collection), path, collection.chip)
        features = pooled @ collection.array("projection")
    else:
        embedder = embedder_of(collection)
        features = embedder(read_example(path, embedder.size))
    return np.asarray(features - collection.array("centre"))


def feature_source(collection: Collection) -> str:
    """Give a name that is equal for collections whose `source_features` can be compared."""
    if collection.kind == "pictures":
        return str(collection.properties["embedder"])
    return "{key}-{generation}".format_map(collection.properties)


def source_features(collection: Collection, rows: Ints) -> Floats:
    """Give pictures' embeddings before they were centred, or else the features as they are."""
    if collection.kind != "pictures":
        return collection.features[rows]
    with closing(collection.connect()) as database:
        return read_embeddings(database, collection.ids_at(rows))
