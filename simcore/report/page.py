"""One self-contained HTML page, with its figures and tables also as files. All text is escaped."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

import simcore
from simcore.report.export import write_table


@dataclass
class Text:
    text: str
    style: str = ""  # "lead", "note" or "warning"


@dataclass
class Heading:
    text: str


@dataclass
class Table:
    """Cells are text. A cell's lines after its first are shown smaller."""

    caption: str
    cells: pl.DataFrame
    text_columns: int = 1
    folded: bool = False


@dataclass
class Figure:
    name: str
    caption: str
    svg: str
    choices: dict[str, str] = field(default_factory=dict)  # it is shown when the reader picks these

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


Block = Text | Heading | Table | Figure


@dataclass
class Section:
    title: str
    blocks: Sequence[Block]

    @property
    def choices(self) -> dict[str, list[str]]:
        found: dict[str, dict[str, None]] = {}
        for block in self.blocks:
            for name, value in getattr(block, "choices", {}).items():
                found.setdefault(name, {})[value] = None
        return {name: list(values) for name, values in found.items()}


def table_of(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> Table:
    return Table(caption, pl.DataFrame(rows, dict.fromkeys(header, pl.String), orient="row"), text_columns)


def with_error(value: float, se: float, form: str = ".3f") -> str:
    """An error that is not zero never shows as zero."""
    least = 10.0 ** -int(form[-2]) if se > 1e-12 else 0.0
    text = f"{value:{form.replace('.', 'z.')}}\u00a0±\u00a0{max(se, least):{form.lstrip('+')}}"
    return text.replace("nan", "?").replace("-", "−")


@dataclass
class Page:
    title: str
    introduction: Sequence[Block]
    sections: Sequence[Section]
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)  # the numbers behind it, by file name

    def write(self, path: Path) -> None:
        templates = Environment(loader=PackageLoader("simcore.report", ""), autoescape=True, undefined=StrictUndefined)
        html = templates.get_template("page.html").render(page=self, version=simcore.__version__)
        path.write_text(html, encoding="utf-8")

    def write_folder(self, folder: Path) -> Path:
        for kind in ("figures", "tables"):
            (folder / kind).mkdir(exist_ok=True)
        for name, table in self.tables.items():
            write_table(table, folder / "tables" / f"{name}.csv")
        for block in (block for section in self.sections for block in section.blocks):
            if isinstance(block, Figure):
                name = re.sub(r"[^\w.=]+", "-", block.name, flags=re.ASCII).strip("-")[:200]
                (folder / "figures" / f"{name}.svg").write_text(block.svg, encoding="utf-8")
        self.write(folder / "report.html")
        return folder / "report.html"
