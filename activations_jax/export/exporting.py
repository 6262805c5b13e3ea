"""What can be exported, to which formats, and how the result reaches a file."""

from pathlib import Path

from activations_jax.errors import UsageError, require_choice
from activations_jax.export.latex_file import latex_file
from activations_jax.export.torch_module import torch_module
from activations_jax.functions import Activation, expand

FORMATS = {"torch": torch_module, "latex": latex_file}


def export(spec: str | Activation, to: str) -> str:
    """The text of a file, for `to` "torch" or "latex"."""
    require_choice("format", to, FORMATS)
    activation, *others = expand(spec)
    if others:
        raise UsageError(
            f"{spec} is a sweep of {len(others) + 1} activations. Export one at a time, such as "
            f"{activation.spec}."
        )
    return FORMATS[to](activation)


def save(text: str, out: str) -> str:
    """Writes the whole file or leaves it as it was, and says what it did."""
    from activations_jax.study.storage import write_atomically  # it loads pandas, which printing does without

    path = Path(out).expanduser()
    existed = path.exists()
    if out.endswith("/") or (existed and not path.is_file()):
        raise UsageError(f"--out must name an ordinary file, and {out!r} does not. Leave it out to print.")
    write_atomically(path.resolve(), f"{text}\n".encode())  # resolved, so that a link stays a link
    return f"{'Replaced' if existed else 'Wrote'} {out}"
