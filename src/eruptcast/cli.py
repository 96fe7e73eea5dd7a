"""The command line: parse the arguments, run a command, and print what it returns."""

import argparse
import contextlib
import gc
import json
import logging
import math
import signal
import sys
import traceback
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from eruptcast.dispatch import COMMANDS, run_command
from eruptcast.errors import UserError
from eruptcast.result import Result, Table
from eruptcast.secrets import MaskedRecord, mask_secrets
from eruptcast.version import __version__


def start() -> int:
    """The program. Its libraries make millions of lasting objects, and searching those for garbage costs seconds."""
    gc.set_threshold(200_000, 20, 100)
    try:
        return main()
    except Exception:  # noqa: BLE001 - a library's traceback may quote a URL with its password
        print(mask_secrets(traceback.format_exc()), file=sys.stderr, end="")
        return 1
    finally:
        gc.freeze()  # the interpreter would search them once more as it exits


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line, and return its exit code: 1 for a refusal, and 2 for bad input."""
    arguments = _parse(sys.argv[1:] if argv is None else list(argv))
    logging.setLogRecordFactory(MaskedRecord)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("eruptcast").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that open runs are closed, as for Ctrl-C
    try:
        return _run(arguments)
    except (UserError, OSError) as error:
        print(mask_secrets(f"eruptcast: {error}"), file=sys.stderr)
        return 2
    except MemoryError:
        print("eruptcast: out of memory. Use a longer scales.step, or fewer site.columns.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("eruptcast: interrupted", file=sys.stderr)
        return 130


def _parse(argv: list[str]) -> argparse.Namespace:
    listing = "\n".join(f"  {name:<10} {summary}" for name, (summary, _) in COMMANDS.items())
    description = f"Forecast geyser and volcano eruptions from monitoring data.\n\ncommands:\n{listing}"
    epilog = "Run `eruptcast COMMAND --help` for an example, and `eruptcast COMMAND --cfg` for every key."
    if argv and argv[0] in COMMANDS:
        summary, example = COMMANDS[argv[0]]
        description = f"{argv[0]}: {summary}\n\nexample:\n  eruptcast {argv[0]} {example}"
        epilog = f"Run `eruptcast {argv[0]} --cfg` for every key and its value."
    parser = argparse.ArgumentParser(
        "eruptcast", description=description, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("command", metavar="COMMAND", choices=COMMANDS)
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value", help="Hydra overrides")
    parser.add_argument("--config-dir", metavar="DIR", help="your own config.yaml and presets")
    parser.add_argument("--cfg", action="store_true", help="print the composed config and stop")
    parser.add_argument("--multirun", "-m", action="store_true", help="one run for each combination of a=1,2")
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")
    parser.add_argument("--version", action="version", version=__version__)
    arguments, unknown = parser.parse_known_intermixed_args(argv or ["--help"])
    if unknown:
        parser.error(mask_secrets(f"unrecognized arguments: {' '.join(unknown)}"))
    return arguments


def _run(arguments: argparse.Namespace) -> int:
    from eruptcast.config.compose import config_yaml, expand_multirun
    from eruptcast.schema import compose_config

    runs = expand_multirun(arguments.overrides) if arguments.multirun else [arguments.overrides]
    configs = [compose_config(overrides, arguments.config_dir) for overrides in runs]
    results = []
    for config in configs:
        if arguments.cfg:
            result = Result(config.model_dump(mode="json"), [config_yaml(config)])
        else:
            from eruptcast.parallel import showing_progress

            with showing_progress(), contextlib.redirect_stdout(sys.stderr):
                result = run_command(arguments.command, config)
        results.append(result)
        if not arguments.json:
            _show(result)
    if arguments.json:
        every = [{"overrides": run, **result.data} for run, result in zip(runs, results, strict=True)]
        data = {"runs": every} if arguments.multirun else results[0].data
        print(json.dumps(mask_secrets(_finite(data)), default=_as_text))
    return max(result.exit_code for result in results)


def _as_text(value: Any) -> str:
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, datetime) else str(value)


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _show(result: Result) -> None:
    for part in result.shown:
        if isinstance(part, Table):
            _show_table(part)
        else:
            print(mask_secrets(part))


def _show_table(table: Table) -> None:
    import rich.box
    import rich.console
    import rich.table

    columns = (rich.table.Column(name, overflow="fold") for name in table.header)
    drawn = rich.table.Table(*columns, title=table.title, title_justify="left", box=rich.box.SIMPLE_HEAD)
    for row in mask_secrets(_finite(table.rows)):
        drawn.add_row(
            *("-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        )
    rich.console.Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 120).print(drawn)
