"""Which reader a trajectory file needs."""

from quad_control.core.errors import unknown
from quad_control.trajectory.shapes import SHAPES
from quad_control.trajectory.source import Route, RouteOptions


def read_file(source: str, options: RouteOptions) -> Route:
    raise unknown("trajectory", source, SHAPES)
