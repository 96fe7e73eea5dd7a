"""Where the packaged Hydra presets are: inside an installed package, and at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
PRESETS = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
