"""What the report on a study and that on a suite share: their forms, and their files."""

import abc
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.report.markup import Table
from activations_jax.study.storage import write_atomically, write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from activations_jax.report.frame import Page


class Document(abc.ABC):
    """Each part is made when it is first asked for, and matplotlib loads only when something is drawn."""

    path: Path | None = None
    """report.html, once it has been written."""

    @property
    @abc.abstractmethod
    def headline(self) -> str: ...

    @property
    @abc.abstractmethod
    def sheets(self) -> dict[str, pd.DataFrame]:
        """The tables for programs, by the stem of their files."""

    @cached_property
    @abc.abstractmethod
    def tables(self) -> dict[str, Table]:
        """The tables for readers, likewise."""

    @cached_property
    @abc.abstractmethod
    def methods(self) -> str:
        """What was run, in words for a paper."""

    @cached_property
    @abc.abstractmethod
    def text(self) -> str:
        """The headline and the main tables, for a terminal."""

    @cached_property
    @abc.abstractmethod
    def page(self) -> "Page": ...

    @property
    def summary(self) -> pd.DataFrame:
        return self.sheets["summary"]

    @property
    def figures(self) -> dict[str, "Figure"]:
        """By the stem of their files."""
        return {name: drawing.figure for name, drawing in self.page.drawings.items()}

    @cached_property
    def html(self) -> str:
        return self.page.html(whole=True)

    def _repr_html_(self) -> str:
        return self.page.html(whole=False)

    def __repr__(self) -> str:
        return self.text

    def write(self, folder: Path, fix: str = "Name another folder with --out.") -> None:
        from activations_jax.report.style import render

        try:
            for stem, sheet in self.sheets.items():
                write_table(sheet, folder / f"{stem}.csv")
            for stem, table in self.tables.items():
                write_atomically(folder / f"{stem}.md", table.markdown().encode("utf-8"))
                write_atomically(folder / f"{stem}.tex", table.latex().encode("utf-8"))
            write_atomically(folder / "report.html", self.html.encode("utf-8"))
            for stem, figure in self.figures.items():
                write_atomically(folder / "figures" / f"{stem}.pdf", render(figure, "pdf"))
        except OSError as error:
            raise UsageError(f"Cannot write the report in {folder}: {error.strerror}. {fix}") from error
        self.path = folder / "report.html"
