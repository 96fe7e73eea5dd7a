"""`ingest`: turn a site's waveforms into a table of streams."""

from eruptcast.config.core import Config
from eruptcast.result import Result, Table


def run(config: Config) -> Result:
    """Write the streams and their coverage to ``output``, and summarise each."""
    from eruptcast.data.io.output import check_output, write_table
    from eruptcast.data.sources.waveforms import ingest_with_coverage

    output = check_output(config.output)
    frame = ingest_with_coverage(config)
    write_table(frame, output)
    recipe, streams = frame.attrs["recipe"], frame.drop(columns="coverage")
    first, last = (f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in frame.index[[0, -1]])
    coverage = float(frame["coverage"].mean())
    data = {
        "output": str(output),
        "rows": len(frame),
        "start": first,
        "end": last,
        "streams": list(streams),
        "coverage": coverage,
        "clipped_rows": frame.attrs["clipped_rows"],
        **recipe,
    }
    rows = [[name, column.median(), column.max(), int(column.isna().sum())] for name, column in streams.items()]
    title = f"{recipe['channel']}, amplitudes in {recipe['units']}"
    summary = f"Wrote {len(frame):,} rows of {recipe['interval']} to {output}: "
    summary += f"{first} to {last}, {coverage:.1%} covered"
    return Result(data, [Table(title, ["stream", "median", "maximum", "rows missing"], rows), summary])
