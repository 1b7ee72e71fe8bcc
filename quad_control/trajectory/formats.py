"""Which reader a trajectory file needs."""

from pathlib import Path

from quad_control.core.errors import InputError, unknown
from quad_control.core.files import LOG
from quad_control.core.parameters import updated
from quad_control.core.table_file import read_table
from quad_control.trajectory.bags import is_bag, read_bag
from quad_control.trajectory.columns import ROLES, named
from quad_control.trajectory.documents import read_document
from quad_control.trajectory.polynomials import polynomial_route
from quad_control.trajectory.poses import table_route
from quad_control.trajectory.shapes import SHAPES
from quad_control.trajectory.source import NO_OPTIONS, Route, RouteOptions


def read_file(source: str, options: RouteOptions = NO_OPTIONS) -> Route:
    path = Path(source)
    options = updated(options, options._asdict())
    try:
        if source == path.stem and not path.exists():
            raise unknown("trajectory", source, SHAPES)
        path = path / LOG if (path / LOG).exists() else path  # a flight's folder
        bag = is_bag(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if bag:
        return read_bag(path, options)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        table, options = read_document(path, options)
    else:
        table = read_table(path, ROLES)
    table = named(table, options.columns)
    return polynomial_route(table, options) if "x^0" in table else table_route(table, options)
