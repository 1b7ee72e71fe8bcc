"""A user's class, named as FILE.py:CLASS."""

import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from quad_control.core.errors import InputError, unknown


def load_class(name: str, methods: Sequence[str]) -> type:
    file, _, member = name.rpartition(":")
    if not (file.endswith(".py") and member):
        raise InputError(f"name your own class as FILE.py:CLASS, not '{name}'")
    classes = {
        key: value
        for key, value in vars(_module(Path(file).expanduser().absolute())).items()
        if isinstance(value, type)
    }
    if member not in classes:
        raise InputError(f"{file}: {unknown('class', member, classes) if classes else 'defines no class'}")
    if missing := [method for method in methods if not callable(getattr(classes[member], method, None))]:
        raise InputError(f"{name} needs the method {' and '.join(missing)}")
    return classes[member]


@cache
def _module(path: Path) -> ModuleType:
    spec = spec_from_file_location(f"quad_own_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise InputError(f"{path}: no such file")
    module = sys.modules[spec.name] = module_from_spec(spec)  # dataclasses look their module up
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}") from None
    return module
