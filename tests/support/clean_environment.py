"""An environment with only what a model requires. It links the installed packages, so it needs no index."""

import importlib.metadata
import sysconfig
import venv
from pathlib import Path

from packaging.requirements import Requirement


def clean_environment(folder, requirements):
    """Returns the environment's `bin` folder."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    waiting, seen = [Requirement(line) for line in requirements], set()
    while waiting:
        wanted = waiting.pop()
        if (key := (wanted.name.lower(), *sorted(wanted.extras))) in seen:
            continue
        seen.add(key)
        found = importlib.metadata.distribution(wanted.name)
        assert wanted.specifier.contains(found.version, prereleases=True), wanted
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(found.locate_file(top))
        for script in found.entry_points.select(group="console_scripts"):
            path, call = folder / "bin" / script.name, script.attr.partition(".")[0]
            path.write_text(
                f"#!{folder}/bin/python\nfrom {script.module} import {call}\nraise SystemExit({script.attr}())"
            )
            path.chmod(0o755)
        for needed in map(Requirement, found.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                waiting.append(needed)
    return folder / "bin"
