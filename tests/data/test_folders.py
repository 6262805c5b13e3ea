import numpy as np
import pytest
from PIL import Image

from activations_jax.errors import UsageError

GREY = np.random.default_rng(0).integers(0, 256, (20, 6, 4), np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (20, 6, 4, 3), np.uint8)


def write(folder, images, classes=("bus", "train"), suffix=".png", convert=Image.fromarray, **options):
    """The first half of the images in the first class. `convert` and `suffix` apply to every third."""
    for i, pixels in enumerate(images):
        path = folder / classes[2 * i // len(images)] / f"{i:02}{'.png' if i % 3 else suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path) if i % 3 else convert(pixels).save(path, **options)
    return folder


def sideways():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


FORMS = {
    "clean": {},
    "upper-case suffix": {"suffix": ".PNG"},
    "bitmap": {"suffix": ".Bmp"},
    "rgba": {"convert": lambda x: Image.fromarray(x).convert("RGBA")},
    "twice the size": {"convert": lambda x: Image.fromarray(x.repeat(2, 0).repeat(2, 1))},
    "turned by exif": {"convert": lambda x: Image.fromarray(np.rot90(x)), "exif": sideways()},
    "a tiff turned by exif": {
        "convert": lambda x: Image.fromarray(np.rot90(x)),
        "exif": sideways(),
        "suffix": ".tif",
    },
    "numbered classes": {"classes": ("9", "10")},
}
GREY_FORMS = {
    "16-bit": {"convert": lambda x: Image.fromarray(x * np.uint16(257))},
    "16-bit tiff": {"convert": lambda x: Image.fromarray(x * np.uint16(257)), "suffix": ".tif"},
    "palette": {"convert": lambda x: Image.fromarray(x).convert("P")},
    "ink on a transparent ground": {"convert": lambda x: Image.fromarray(np.dstack([0 * x, 255 - x]))},
    "white ink": {"convert": lambda x: Image.fromarray(np.dstack([0 * x + 255, x]))},
}


@pytest.mark.parametrize(
    ("kind", "form"), [("grey", form) for form in FORMS | GREY_FORMS] + [("colour", form) for form in FORMS]
)
def test_a_folder_gives_the_same_data_as_its_arrays(tmp_path, load_file, kind, form):
    images = GREY if kind == "grey" else COLOUR
    options = (FORMS | GREY_FORMS)[form]
    np.savez(tmp_path / "d.npz", x=images, y=np.arange(20) // 10)
    data = load_file(write(tmp_path / "images", images, **options))
    assert data.checksum == load_file(tmp_path / "d.npz").checksum
    assert data.preprocessing.classes == options.get("classes", ("bus", "train"))


def test_stray_files_and_a_wrapping_folder_change_nothing(tmp_path, load_file):
    root = write(tmp_path / "unzipped/photos", GREY)
    clean = load_file(root)
    for name in [
        ".DS_Store",
        "bus/._00.png",
        "bus/Thumbs.db",
        "bus/notes.txt",
        ".git/a.png",
        "../__MACOSX/a.png",
    ]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(b"?")
    (root / "New folder").mkdir()
    data = load_file(root.parent)
    assert data.checksum == clean.checksum
    assert data.notes[0].endswith("left out: 'photos/bus/notes.txt'.")


def test_the_users_splits_are_kept(tmp_path, load_file):
    write(tmp_path / "seg_train/seg_train", GREY[:10])
    write(tmp_path / "Val", GREY[10:14], classes=("Bus", "TRAIN"))
    write(tmp_path / "test", GREY[14:])
    data = load_file(tmp_path)
    np.testing.assert_array_equal(data.test.inputs[..., 0], GREY[14:])
    assert (len(data.train.targets), sorted(data.validation.targets)) == (10, [0, 0, 1, 1])
    assert data.preprocessing.classes == ("bus", "train")


def test_colour_and_fine_levels_are_not_lost_among_plain_grey(tmp_path, load_file):
    write(tmp_path / "train", GREY)
    write(tmp_path / "test", [GREY[0], COLOUR[0], np.full((6, 4), 1000, np.uint16), GREY[1]])
    expected = [np.dstack([GREY[0]] * 3), COLOUR[0], np.full((6, 4, 3), 1000 / 257), np.dstack([GREY[1]] * 3)]
    np.testing.assert_allclose(load_file(tmp_path).test.inputs, expected, rtol=1e-6)


def test_without_a_usual_size_images_become_a_small_square(tmp_path, load_file):
    write(tmp_path, [np.full((90 + i, 120, 3), (i, 0, 9), np.uint8) for i in range(10)])
    assert load_file(tmp_path).preprocessing.input_shape == (64, 64, 3)


def test_prediction_reads_files_as_training_did(tmp_path, load_file):
    write(tmp_path / "train", COLOUR)
    test = write(tmp_path / "test", [COLOUR[0], GREY[0], COLOUR[1].repeat(3, 0), COLOUR[2]])
    data = load_file(tmp_path, image_size=5)
    encode = data.preprocessing.encode
    np.testing.assert_array_equal(encode(test), data.test.inputs, strict=True)
    np.testing.assert_array_equal(
        encode([str(test / "train/03.png"), test / "bus/01.png"]), data.test.inputs[[3, 1]]
    )
    assert data.notes[0] == "24 of 24 images were resized to 5 × 5."


@pytest.mark.parametrize(("name", "length"), [("04.png", 0), ("04.png", 70), ("04.HEIC", 0)])
def test_an_unreadable_image_is_named(tmp_path, load_file, name, length):
    write(tmp_path, COLOUR)
    (tmp_path / "bus" / name).write_bytes((tmp_path / "bus/04.png").read_bytes()[:length])
    with pytest.raises(UsageError, match=f"{name} cannot be read as an image"):
        load_file(tmp_path)


def test_folders_without_classes_are_refused(tmp_path, load_file):
    write(tmp_path, GREY, classes=("train", "test"))
    with pytest.raises(UsageError, match="each with a folder per class"):
        load_file(tmp_path)
    with pytest.raises(UsageError, match="no images in class folders"):
        load_file(tmp_path / "train")


def test_too_large_for_the_disk(tmp_path, load_file):
    with pytest.raises(UsageError, match=r"data\.image_size can lower, needs .* GB is free"):
        load_file(write(tmp_path, GREY), image_size=10**6)


def test_tiffs_that_all_lie_on_their_side_keep_their_shape(tmp_path, load_file):
    for i, pixels in enumerate(GREY):
        (tmp_path / str(i % 2)).mkdir(exist_ok=True)
        Image.fromarray(np.rot90(pixels)).save(tmp_path / f"{i % 2}/{i}.tif", exif=sideways())
    assert set(map(bytes, load_file(tmp_path).train.inputs)) < set(map(bytes, GREY))


@pytest.mark.parametrize(("train", "test"), [("TrainSet", "TestSet"), ("trainingdata", "myTest")])
def test_split_folders_by_other_names(tmp_path, load_file, train, test):
    write(tmp_path / train, GREY[:14])
    write(tmp_path / test, GREY[14:])
    np.testing.assert_array_equal(load_file(tmp_path).test.inputs[..., 0], GREY[14:])


def test_two_levels_that_could_each_be_the_classes(tmp_path, load_file):
    write(tmp_path / "exam", GREY[:10])
    write(tmp_path / "learn", GREY[10:])
    with pytest.raises(UsageError, match="each of 'exam', 'learn' holds 'bus', 'train'"):
        load_file(tmp_path)
    assert load_file(tmp_path, task="classification").preprocessing.classes == ("exam", "learn")


def test_copies_of_an_image_stay_in_one_split(tmp_path, load_file):
    data = load_file(write(tmp_path, GREY.repeat(3, axis=0)))
    train, validation, test = (set(map(bytes, s.inputs)) for s in (data.train, data.validation, data.test))
    assert len(train) + len(validation) + len(test) == 20


def test_a_linked_folder_is_read_once_though_links_go_in_a_circle(tmp_path, load_file):
    plain = load_file(write(tmp_path / "plain", GREY))
    linked = write(tmp_path / "linked", GREY)
    (linked / "bus").rename(tmp_path / "elsewhere")
    (linked / "bus").symlink_to(tmp_path / "elsewhere")
    (linked / "train" / "up").symlink_to(linked)
    (tmp_path / "elsewhere" / "itself").symlink_to(tmp_path / "elsewhere")
    assert load_file(linked).checksum == plain.checksum
