"""Run the code blocks of a page of the manual, in order, in the working folder."""

import re
import shlex
from pathlib import Path

from eruptcast.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name):
    """A block that starts with `# file: PATH` is saved there. Returns how many commands and scripts were run."""
    count = 0
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / name).read_text(), re.DOTALL | re.MULTILINE):
        if saved := re.match(r"# file: (\S+)\n", text):
            Path(saved[1]).parent.mkdir(exist_ok=True)
            Path(saved[1]).write_text(text)
        elif language == "python":
            exec(compile(text, name, "exec"), {})
            count += 1
        else:
            for line in text.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "eruptcast" and main(arguments) == 0, line
                count += 1
    return count
