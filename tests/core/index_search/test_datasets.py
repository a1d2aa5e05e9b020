import json

import numpy as np
import pytest

from rollscope.core.base.errors import InputError
from rollscope.core.base.home import data_folder
from rollscope.core.base.progress import CancelledError, Progress
from rollscope.core.index_search.datasets import sources
from rollscope.core.index_search.datasets.sources import AmbiguousAxisError, looks_like_dataset
from rollscope.core.index_search.datasets.store import (
    NO_DATA,
    find_dataset,
    import_dataset,
    list_datasets,
    name_bands,
    remove_dataset,
    rename_dataset,
    store_dataset,
)
from support.band_sets import files_of, npy, small_tiles, write_zip

TILES = small_tiles(2)
FILES = files_of(TILES)
IMAGE, MASK = TILES[1][1:]


def kept_folders():
    return [path for path in data_folder("datasets").glob("*") if path.is_dir()]


@pytest.mark.parametrize("as_folder", [False, True])
def test_an_untidy_dataset_reads_like_a_clean_one(tmp_path, as_folder):
    small = np.arange(4 * 5 * 7, dtype=">u2").reshape(4, 5, 7)
    holed = IMAGE.copy()
    holed[:, 0, 0] = holed[1, 2, 2] = np.nan
    files = {
        "My set/Masks/t10.NPY": MASK[None] * np.uint8(255),
        "My set/Masks/T2.npy": np.zeros((5, 7, 1)),
        "My set/images/t2.npy": small,
        "My set/images/t10.npy": np.asfortranarray(np.moveaxis(holed, 0, -1)),
        "My set/images/._t2.npy": b"junk",
        "My set/.DS_Store": b"junk",
        "__MACOSX/My set/images/._t2.npy": b"junk",
    }
    source = write_zip(tmp_path / "Field, 2.ZIP", files)
    if as_folder:
        sources.zipfile.ZipFile(source).extractall(source := tmp_path / "Field, 2")
    assert looks_like_dataset(source)
    dataset = import_dataset(source)
    assert (dataset.name, dataset.bands, [tile.name for tile in dataset.tiles]) == ("Field, 2", 4, ["t2", "t10"])
    np.testing.assert_array_equal(dataset.read(0)[0], small)
    image, mask = dataset.read(1)
    np.testing.assert_array_equal(image, holed)
    assert mask[0, 0] == NO_DATA
    np.testing.assert_array_equal(mask.ravel()[1:], MASK.ravel()[1:])
    assert list_datasets() == ([dataset], [])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"../outside.npy": MASK}, "'../outside.npy' escapes"),
        ({"/etc/images/x.npy": MASK}, "escapes"),
        ({"images\\..\\..\\x.npy": MASK}, "escapes"),
        ({"images/tile_01.npy": np.array([{}], object)}, "tile_01.npy holds pickled objects"),
        ({"images/tile_01.npy": IMAGE.astype(complex)}, "not real numbers"),
        ({"images/tile_01.npy": b"text"}, "tile_01.npy cannot be read"),
        ({"images/tile_01.npy": npy(IMAGE)[:-9]}, "tile_01.npy cannot be read"),
        ({"images/tile_01.npy": IMAGE[:, :0]}, "no pixels"),
        ({"masks/tile_01.npy": MASK[1:]}, r"shapes do not match: images/tile_01.npy is \(4, 16, 16\) and masks"),
        ({"images/tile_01.npy": IMAGE[1:]}, "numbers of bands differ"),
        ({"images/TILE_01.npy": IMAGE}, "TILE_01.npy is repeated"),
        ({"masks/lone.npy": MASK}, "masks/lone.npy has no file of the same name in images"),
        ({"more/images/a.npy": IMAGE}, "several datasets"),
        ({"masks/tile_00.npy": MASK * 0, "masks/tile_01.npy": MASK * 0}, "no mask has a target"),
    ],
)
def test_a_bad_dataset_is_refused_whole(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"bad.zip was not imported: .*{message}"):
        import_dataset(write_zip(tmp_path / "bad.zip", FILES | changes))
    assert not kept_folders()


@pytest.mark.parametrize("limit", ["MOST_TILES", "MOST_BANDS", "MOST_ARRAY_BYTES", "MOST_BYTES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sources, limit, 1)
    with pytest.raises(InputError, match=r"(limit is|limit of|up to) 1\b"):
        import_dataset(write_zip(tmp_path / "big.zip", FILES))


def test_a_cancelled_import_leaves_nothing(tmp_path):
    progress = Progress(lambda done, _: done and progress.cancel())
    with pytest.raises(CancelledError):
        import_dataset(write_zip(tmp_path / "set.zip", FILES), progress=progress)
    assert not kept_folders()


def test_an_open_band_axis_is_asked_for_or_learnt_from_other_tiles(tmp_path):
    cube = np.arange(64.0).reshape(4, 4, 4)
    files = {"images/cube.npy": cube, "masks/cube.npy": np.eye(4)}
    with pytest.raises(AmbiguousAxisError):
        import_dataset(source := write_zip(tmp_path / "cube.zip", files))
    np.testing.assert_array_equal(import_dataset(source, band_axis="last").read(0)[0][1], cube[..., 1])
    np.testing.assert_array_equal(import_dataset(write_zip(tmp_path / "both.zip", files | FILES)).read(0)[0], cube)


def test_names_are_only_text(tmp_path):
    source = write_zip(tmp_path / "set.zip", FILES)
    first, second = import_dataset(source, '../x,"1"'), import_dataset(source, "12")
    assert import_dataset(source) in (first, second)
    assert sorted(kept_folders()) == sorted([first.folder, second.folder])
    for repeat in lambda: import_dataset(source, "12"), lambda: rename_dataset(first, " 12 "):
        with pytest.raises(InputError, match="a dataset named “12” already"):
            repeat()
    remove_dataset(second)
    name_bands(rename_dataset(first, "12"), ["blue", "red"])
    found = find_dataset(first.digest, "old name")
    assert (found.name, found.band_names) == ("12", ("blue", "red", "c2", "c3"))


def test_a_newer_dataset_is_refused(tmp_path):
    dataset = import_dataset(write_zip(tmp_path / "set.zip", FILES))
    file = dataset.folder / "dataset.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"version": 2}))
    with pytest.raises(InputError, match="newer Rollscope"):
        find_dataset(dataset.digest, dataset.name)


def test_logs_are_not_taken_for_a_dataset(tmp_path):
    (tmp_path / "logs/images").mkdir(parents=True)
    np.save(tmp_path / "logs/images/frame.npy", IMAGE)
    model = write_zip(tmp_path / "model.zip", {"data": b"{}"})
    assert not any(
        map(looks_like_dataset, [tmp_path / "logs", model, tmp_path / "logs/images/frame.npy", tmp_path / "gone"])
    )


def test_an_import_clears_away_a_killed_one_but_not_one_that_goes_on(tmp_path, rollscope_home):
    left, foreign = rollscope_home / "datasets/0123456789ab/images", rollscope_home / "datasets/mine"
    for folder in left, foreign:
        folder.mkdir(parents=True)
    source, others = write_zip(tmp_path / "set.zip", FILES), []

    def tiles_with_another_import_between():
        for tile in TILES:
            yield tile
            others.append(import_dataset(source))

    dataset = store_dataset(tiles_with_another_import_between(), "slow", reuse=False)
    assert set(kept_folders()) == {dataset.folder, others[0].folder, foreign}
    np.testing.assert_array_equal(dataset.read(1)[0], IMAGE)
