import shutil

import numpy as np
import pillow_heif
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image
from support import read_csv

import c3vision
from c3vision.collection import images, neighbours, pictures
from c3vision.collection.sources import walk
from c3vision.utils.errors import InputError


@pytest.fixture
def photos(chips, tmp_path):
    for name in "tanks", "boats":
        shutil.copytree(chips / name, tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def reads(monkeypatch):
    """The files that are opened, through the real reader."""
    paths, read_image = [], images.read_image
    monkeypatch.setattr(
        images,
        "read_image",
        lambda path, size: paths.append(path) or read_image(path, size),
    )
    return paths


def test_neighbours_share_a_kind(collection, chips):
    kinds = np.array([item.split("/")[0] for item in collection.ids])
    assert (kinds[collection.graph.argmax(axis=1)] == kinds).mean() > 0.9
    assert (collection.graph != collection.graph.T).nnz == 0
    assert collection.items[0] == c3vision.Item(
        "airplanes/000.jpg", chips / "airplanes/000.jpg", None
    )
    assert collection.thumbnail("airplanes/000.jpg").size == (160, 160)


def test_second_run_reads_only_what_changed(photos, tmp_path, reads):
    c3vision.index(photos, tmp_path / "c")
    shutil.copy(photos / "boats/000.jpg", photos / "tanks/000.jpg")
    shutil.copy(photos / "boats/001.jpg", photos / "new é.JPG")
    (photos / "boats/002.jpg").unlink()
    reads.clear()
    updated = c3vision.index(photos, tmp_path / "c")
    assert sorted(path.name for path in reads) == ["000.jpg", "new é.JPG"]
    fresh = c3vision.index(photos, tmp_path / "fresh")
    assert updated.ids == fresh.ids
    np.testing.assert_array_equal(updated.features, fresh.features)


def test_resumes_after_an_interruption(photos, tmp_path, reads, monkeypatch):
    encode = images.encode_thumbnail

    def interrupt(image):
        if len(reads) > 8:
            raise KeyboardInterrupt
        return encode(image)

    with monkeypatch.context() as patch:
        patch.setattr(pictures, "_FILES_PER_JOB", 2)
        patch.setattr(images, "encode_thumbnail", interrupt)
        with pytest.raises(KeyboardInterrupt):
            c3vision.index(photos, tmp_path / "c")
    with pytest.raises(InputError, match="did not finish"):
        c3vision.Collection.open(tmp_path / "c")
    reads.clear()
    assert len(c3vision.index(photos, tmp_path / "c")) == 16
    assert 8 <= len(reads) <= 12


def test_unreadable_files_are_listed(photos, tmp_path, monkeypatch):
    (photos / "text.png").write_text("no picture")
    (photos / "cut.jpg").write_bytes((photos / "boats/000.jpg").read_bytes()[:900])
    (photos / "._resource.jpg").write_text("macOS leaves these")
    Image.new("1", (16_100, 16_100)).save(photos / "huge.png")
    assert len(c3vision.index(photos, tmp_path / "c")) == 16
    reasons = {
        row["item"]: row["reason"] for row in read_csv(tmp_path / "c/skipped.csv")
    }
    assert reasons.keys() == {"text.png", "cut.jpg", "huge.png"}
    assert "256 megapixels" in reasons["huge.png"]


def test_photographs_as_people_have_them(chips, tmp_path):
    original = Image.open(chips / "airplanes/000.jpg").copy()
    grey = np.asarray(original.convert("L"))
    turned = Image.Exif()
    turned[0x0112] = 6
    original.convert("CMYK").save(tmp_path / "cmyk.JPEG")
    original.convert("RGBA").save(tmp_path / "alpha.png")
    original.quantize().save(tmp_path / "palette.gif")
    original.save(tmp_path / "飛行機.webp")
    original.rotate(90).save(tmp_path / "turned.jpg", exif=turned)
    Image.fromarray(grey).save(tmp_path / "grey.bmp")
    Image.fromarray(grey.astype(np.uint16) * 16).save(tmp_path / "12 bits in 16.TIF")
    found = list(walk(tmp_path, images.SUFFIXES))
    assert len(found) == 7
    for path in found:
        read = images.read_image(path, 224)
        assert read.mode == "RGB"
        assert np.corrcoef(np.ravel(read.convert("L")), grey.ravel())[0, 1] > 0.8, path


def test_a_folder_that_moved(photos, tmp_path, reads):
    c3vision.index(photos, tmp_path / "c")
    photos.rename(tmp_path / "elsewhere")
    stale = c3vision.Collection.open(tmp_path / "c")
    assert stale.picture("boats/000.jpg", 64).size == (64, 64)
    with pytest.raises(InputError, match="no longer in"):
        stale.check_sources()
    reads.clear()
    assert (
        c3vision.index(tmp_path / "elsewhere", tmp_path / "c").items[0].source.exists()
    )
    assert not reads


def test_moved_together_with_its_images(photos, tmp_path):
    c3vision.index(photos, photos.parent / "c")
    (tmp_path / "disk").mkdir()
    for name in "photos", "c":
        shutil.copytree(tmp_path / name, tmp_path / "disk" / name)
    shutil.rmtree(photos)
    assert c3vision.Collection.open(tmp_path / "disk/c").items[0].source.exists()


def test_other_images_do_not_replace_a_collection(photos, tmp_path):
    c3vision.index(photos / "boats", tmp_path / "c")
    with pytest.raises(InputError, match="--overwrite"):
        c3vision.index(photos / "tanks", tmp_path / "c")
    with pytest.raises(InputError, match="already exists"):
        c3vision.index(photos / "tanks", photos)
    with pytest.raises(InputError, match="ids must differ"):
        c3vision.index([photos / "tanks", photos / "boats"], tmp_path / "both")
    replaced = c3vision.index(photos / "tanks", tmp_path / "c", overwrite=True)
    assert replaced.items[0].source.parent.name == "tanks"


def test_weights_from_a_folder(photos, tmp_path):
    (tmp_path / "weights").mkdir()
    with pytest.raises(InputError, match=r"no model\.safetensors"):
        c3vision.index(photos, tmp_path / "c", weights=str(tmp_path / "weights"))
    shutil.copy(
        hf_hub_download("facebook/dinov2-small", "model.safetensors"),
        tmp_path / "weights",
    )
    from_folder = c3vision.index(
        photos, tmp_path / "c", weights=str(tmp_path / "weights")
    )
    np.testing.assert_array_equal(
        from_folder.features, c3vision.index(photos, tmp_path / "d").features
    )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": ["a", "a"], "features": np.eye(2)}, "repeats the ids a"),
        ({"ids": ["a", "b"], "features": np.eye(3)}, "one row of features for each id"),
        (
            {"ids": ["a", "b"], "features": [[1, 0], [0, np.nan]]},
            "NaN or infinite features for b",
        ),
        ({"ids": np.array(["a"], object), "features": np.eye(1)}, "plain arrays"),
        ({"features": np.eye(2)}, "plain arrays"),
    ],
)
def test_bad_features(tmp_path, arrays, message):
    np.savez(tmp_path / "f.npz", **arrays)
    with pytest.raises(InputError, match=message):
        c3vision.index([], tmp_path / "c", features=tmp_path / "f.npz")
    assert not (tmp_path / "c").exists()


def test_own_features_with_images(photos, tmp_path):
    np.savez(
        tmp_path / "f.npz", ids=["tanks/001.jpg", "boats\\000.jpg"], features=np.eye(2)
    )
    collection = c3vision.index(photos, tmp_path / "c", features=tmp_path / "f.npz")
    assert collection.ids == ["tanks/001.jpg", "boats/000.jpg"]
    assert collection.features[0, 0] > 0 > collection.features[0, 1]
    assert collection.items[1].source == photos / "boats/000.jpg"


def test_approximate_neighbours_are_mostly_the_exact_ones(clusters, monkeypatch):
    exact, _ = neighbours.find_neighbours(np.array(clusters.features))
    monkeypatch.setattr(neighbours, "_EXACT_UP_TO", 0)
    found, _ = neighbours.find_neighbours(np.array(clusters.features))
    recall = np.mean([np.isin(a, b).mean() for a, b in zip(exact, found, strict=True)])
    assert recall > 0.95


def test_duplicates_are_not_their_own_neighbours():
    found, _ = neighbours.find_neighbours(
        np.repeat(np.eye(2, dtype=np.float32), 40, axis=0)
    )
    assert (found != np.arange(80)[:, None]).all()


def test_a_phones_heic(tmp_path):
    picture, exif = Image.new("RGB", (96, 64), "red"), Image.Exif()
    picture.paste("blue", (48, 0, 96, 64))
    exif[0x0112] = 6  # Held upright.
    pillow_heif.from_pillow(picture).save(tmp_path / "a.heic", exif=exif.tobytes())
    read = images.read_image(tmp_path / "a.heic", 160)
    assert read.size == (64, 96)
    np.testing.assert_allclose(read.getpixel((32, 10)), (255, 0, 0), atol=10)
