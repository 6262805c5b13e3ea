"""What cells show in a real Jupyter kernel that has never loaded pyplot."""

import base64
import io
import sys

import pytest
from PIL import Image

from tests.studies import FIXTURES

jupyter_client = pytest.importorskip("jupyter_client")


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    """Runs a cell, and gives what it shows by media type."""
    folder = tmp_path_factory.mktemp("kernel")
    with pytest.MonkeyPatch.context() as patch:
        for variable in (
            "IPYTHONDIR",
            "JUPYTER_DATA_DIR",
        ):  # so that no profile or kernel of the user's applies
            patch.setenv(variable, str(folder))
        manager = jupyter_client.KernelManager(ip="127.0.0.1", connection_file=str(folder / "kernel.json"))
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(cwd=FIXTURES.parents[1])
    client = manager.client()

    def run_cell(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=300)["content"]
        assert reply["status"] == "ok", reply["evalue"]
        return [each["content"]["data"] for each in messages if "data" in each["content"]]

    try:
        client.start_channels()
        client.wait_for_ready(timeout=300)
        run_cell("import activations_jax as aj\nstudy = aj.load_study('tests/fixtures/format_1')")
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("cell", ["study.figures['seeds']", "aj.plot('relu')"])
def test_a_figure_shows_once_as_a_picture(shown, cell):
    (output,) = shown(cell)
    picture = Image.open(io.BytesIO(base64.b64decode(output["image/png"])))
    assert picture.width > 900 and picture.convert("L").getextrema() == (0, 255)


def test_a_study_shows_its_report(shown):
    (output,) = shown("study")
    assert "<img" in output["text/html"] and "relu" in output["text/plain"]


@pytest.mark.parametrize(
    ("cell", "start"), [("aj.describe('relu')", "relu: "), ("aj.check('relu')", "relu passes all 8 checks\n")]
)
def test_describe_and_check_show_their_text(shown, cell, start):
    (output,) = shown(cell)
    assert output["text/plain"].startswith(start) and output["text/plain"].count("\n") > 7
