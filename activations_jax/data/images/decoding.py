"""Image files of any mode and size, decoded into one array."""

import contextlib
import io
import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from activations_jax.data.cache import cached, require_disk
from activations_jax.data.memory_guard import require_memory
from activations_jax.data.rows import Examples, is_large, left_on_disk
from activations_jax.errors import UsageError

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm"),
    *(".heic", ".avif", ".dcm"),  # not decoded: to refuse them by name is better than to leave them out
)
_LARGEST_DEFAULT_SIDE = 64
_NEARLY_WHITE = 224
_ORIENTATION = 0x0112  # the EXIF tag; from 5 on, the image is stored on its side


class ImageFile(NamedTuple):
    name: str  # for error messages
    content: Path | bytes | Callable[[], bytes]


def read_images(
    files: Sequence[ImageFile], side: int, source: Path, stored: Iterable[Path]
) -> tuple[Examples, list[str]]:
    """An NHWC array in [0, 255], grey unless an image has colour, and notes on what was changed.

    Many images are decoded only once for their `source`, until one of its `stored` files changes.
    """
    width, height = size = (side, side) if side else _usual_size(files)

    def fill(folder: Path) -> None:
        images, resized = _decode_all(files, size, folder)
        assert isinstance(images, np.memmap)
        images.flush()
        (folder / "decoded.json").write_text(json.dumps([Path(str(images.filename)).name, resized]))

    if is_large(len(files) * width * height * 3):
        state = [
            (str(path.relative_to(source)), (stat := path.stat()).st_size, stat.st_mtime_ns)
            for path in stored
        ]
        folder = cached((source.resolve(), size), [len(files), *state], fill)
        name, resized = json.loads((folder / "decoded.json").read_text())
        images = np.load(folder / name, mmap_mode="r")
    else:
        images, resized = _decode_all(files, size, None)
    note = f"{resized:,} of {len(files):,} images were resized to {width} × {height}."
    return left_on_disk(images), [note] * bool(resized)


def read_images_as(files: Sequence[ImageFile], shape: tuple[int, ...]) -> np.ndarray:
    """The images in the (H, W, C) that a model was trained on."""
    height, width, channels = shape
    images = [_decode(file, (width, height), grey=channels == 1)[0] for file in files]
    return np.stack([np.broadcast_to(pixels, shape) for pixels in images])


def _decode_all(
    files: Sequence[ImageFile], size: tuple[int, int], folder: Path | None
) -> tuple[np.ndarray, int]:
    """Into a file in `folder`, or else into memory. Also counts those that were resized."""
    images, resized = _allocate((len(files), *size[::-1], 1), np.dtype(np.uint8), folder), 0
    for i, file in enumerate(files):
        pixels, was_resized = _decode(file, size)
        resized += was_resized
        # Widen to colour or to floats only when an image needs it, which happens at most once for each.
        channels, dtype = max(images.shape[3], pixels.shape[2]), np.result_type(images, pixels)
        if (channels, dtype) != (images.shape[3], images.dtype):
            narrow, images = images, _allocate((*images.shape[:3], channels), dtype, folder)
            images[:i] = narrow[:i]
            if isinstance(narrow, np.memmap):
                outgrown = Path(str(narrow.filename))
                del narrow  # Windows keeps a file that is mapped
                outgrown.unlink()
        images[i] = pixels
    return images, resized


def _allocate(shape: tuple[int, ...], dtype: np.dtype, folder: Path | None) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    what = f"{shape[0]:,} images of {shape[2]} × {shape[1]}, a size that data.image_size can lower,"
    if folder:
        require_disk(size, what, folder)
        return np.lib.format.open_memmap(folder / f"{shape[3]}_{dtype}.npy", "w+", dtype, shape)
    require_memory(2 * size, what, "Free some.")  # twice, because the splits are copies
    return np.empty(shape, dtype)


def _usual_size(files: Sequence[ImageFile]) -> tuple[int, int]:
    """The size that most images have, or else a small square. A sample settles it, for speed."""
    sizes = []
    for file in files[:: max(1, len(files) // 200)]:
        with _opened(file) as image:
            if image.format == "TIFF":  # whose size Pillow gives turned or not, depending on its version
                ImageOps.exif_transpose(image, in_place=True)
            sizes.append(image.size[::-1] if image.getexif().get(_ORIENTATION, 1) >= 5 else image.size)
    [(size, count)] = Counter(sizes).most_common(1)
    side = min(int(np.median(sizes)), _LARGEST_DEFAULT_SIDE)
    return size if 2 * count > len(sizes) else (side, side)


def _decode(file: ImageFile, size: tuple[int, int], grey: bool = False) -> tuple[np.ndarray, bool]:
    with _opened(file) as stored:
        stored.draft(None, (2 * max(size),) * 2)  # a JPEG far larger than needed decodes at a fraction
        ImageOps.exif_transpose(stored, in_place=True)
        image = _grey_or_rgb(stored)
    if grey and image.mode == "RGB":
        image = image.convert("L")
    resized = image.size != size
    if resized:
        shrinks = image.width >= size[0] and image.height >= size[1]
        image = image.resize(size, Image.Resampling.BOX if shrinks else Image.Resampling.BILINEAR)
    pixels = np.atleast_3d(np.asarray(image))
    if not np.isfinite(pixels).all():
        raise UsageError(f"{file.name} has pixels that are not finite. Replace or remove it.")
    return (pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels), resized


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    """Mode L or RGB, or F where 8 bits would lose detail. Transparency is white, unless the ink is."""
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip at 255
        levels = np.asarray(image, np.float32) / 257
        return Image.fromarray(
            levels if (levels % 1).any() or levels.max() > 255 else levels.astype(np.uint8)
        )
    if image.has_transparency_data:
        drawing = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), drawing)
        if np.asarray(image).min() >= _NEARLY_WHITE and drawing.getbbox():  # drawn in white
            image = Image.alpha_composite(Image.new("RGBA", image.size, "black"), drawing)
    return image.convert(image.mode if image.mode in ("L", "F") else "RGB")


@contextlib.contextmanager
def _opened(file: ImageFile) -> Iterator[Image.Image]:
    content = file.content() if callable(file.content) else file.content
    stream = content if isinstance(content, Path) else io.BytesIO(content)
    try:
        with Image.open(stream, formats=_FORMATS) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UsageError(f"{file.name} cannot be read as an image: {error}. Replace or remove it.") from error
