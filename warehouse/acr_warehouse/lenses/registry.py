"""Every lens: each folder here that defines a `LENS`. That gives it a route and a view in `acr report`."""

import pkgutil
from importlib import import_module
from pathlib import Path

from acr_warehouse.lenses.definition import Lens

_FIRST = ("friction", "advice")
_FOLDERS = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.ispkg]
_MODULES = [import_module(f"{__package__}.{name}") for name in dict.fromkeys((*_FIRST, *_FOLDERS))]
LENSES: dict[str, Lens] = {module.LENS.name: module.LENS for module in _MODULES if hasattr(module, "LENS")}
