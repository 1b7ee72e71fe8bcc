"""What the commands that write a page share."""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from quad_control.core.errors import InputError
from quad_control.core.files import unused
from quad_control.report.figures import Section, Table, cell_text


def add_export(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--export",
        action="append",
        default=[],
        type=str.lower,
        choices=("svg", "pdf", "png", "csv"),
        help="also write each figure in this format, or the numbers as CSV; repeatable",
    )


def add_page_options(parser: ArgumentParser, default: str) -> None:
    parser.add_argument("--out", metavar="DIR|FILE.html", help=f"where the page goes; by default {default}")
    add_export(parser)


def page_path(out: str | None, default: Path) -> Path:
    wanted = Path(out).expanduser() if out else default
    return wanted if wanted.suffix.lower() in (".html", ".htm") else wanted / default.name


@contextmanager
def writing(page: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write to {page.parent}: {error.strerror}; choose a place with --out"
        ) from None


def table_text(table: Table) -> str:
    """For a terminal: text to the left, and numbers to the right."""
    rows = [list(map(cell_text, row)) for row in [table.header] * any(table.header) + list(table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<" if isinstance(cell, str) else ">" for cell in table.rows[0]]
    lines = ("  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows)
    return "\n".join(lines)


def paths_text(files: Mapping[str, str]) -> str:
    return "\n".join(f"{key:<8}{path}" for key, path in files.items())


def publish(title: str, sections: Sequence[Section], page: Path, exports: Sequence[str]) -> dict[str, str]:
    """Write the page and its exports under names that are free, and return where they are."""
    from quad_control.report.page import write_page

    with writing(page):
        page.parent.mkdir(parents=True, exist_ok=True)
        page = unused(page.absolute())
        write_page(title, sections, page)
        if not exports:
            return {"report": str(page)}
        from quad_control.report.export import export_figures

        folder = unused(page.with_name(f"{page.stem}-files"))
        for kind in dict.fromkeys(exports):
            export_figures(sections, folder, kind)
    return {"report": str(page), "exports": str(folder)}
