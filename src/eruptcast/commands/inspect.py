"""`eruptcast inspect`: report on the quality of a record."""

from eruptcast.config.core import Config
from eruptcast.data.grid import format_time
from eruptcast.data.quality import inspect_record
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.files import replacing
from eruptcast.result import Result, Table


def run(config: Config) -> Result:
    """List the findings, and draw the record if `output` names a folder."""
    folder = config.output and config.output.expanduser()
    if folder and folder.exists() and not folder.is_dir():
        raise UserError(f"output={folder} is a file; name a folder for the figures")
    record = load_record(config)
    if record.streams is None and record.catalogue is None:
        raise UserError("There is nothing to inspect; give site.streams, site.waveforms or site.eruptions")
    findings = inspect_record(record, config.features.baseline, config.site.keep_junk, config.site.longest_repose)

    figures = {}
    if folder:
        from eruptcast.reporting.quality import quality_figures

        for name, figure in quality_figures(record, findings, config.features.baseline).items():
            figures[name] = str(folder / f"{name}.png")
            with replacing(folder / f"{name}.png") as temporary:
                figure.savefig(temporary)

    rows = [
        [item.severity, item.kind, item.stream, item.start and format_time(item.start), item.message]
        for item in findings
    ]
    title = record.name + (" (SIMULATED DATA)" if record.simulated else "")
    notes = [f"Wrote {path}" for path in figures.values()] if folder else ["Add output=FOLDER for the figures."]
    return Result(
        {
            "site": record.name,
            "simulated": record.simulated,
            "findings": [item.as_json() for item in findings],
            "figures": figures,
            "credit": record.credit,
        },
        [
            Table(title, ["Severity", "Kind", "Stream", "From (UTC)", "Finding"], rows),
            *notes,
            *filter(None, [record.credit]),
        ],
    )
