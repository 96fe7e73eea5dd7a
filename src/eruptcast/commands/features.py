"""`features`: write the feature matrix that a forecaster would learn from."""

from eruptcast.config.core import Config
from eruptcast.data.attribution import write_attribution
from eruptcast.data.io.output import check_output, write_table
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.export import causal_matrix
from eruptcast.result import Result


def run(config: Config) -> Result:
    """Write the matrix to `output`."""
    output = check_output(config.output)
    record = load_record(config)
    if record.streams is None:
        raise UserError("Features need streams. Give site.streams=FILE or site.waveforms=ARCHIVE.")
    preparation, matrix = causal_matrix(
        record.streams, config, config.validation.test_start, config.n_jobs, config.cache
    )
    write_table(matrix, output)
    write_attribution(output, record.credit)
    rows, columns = matrix.shape
    scaling = {name: scale.method for name, scale in preparation.streams.items()}
    data = {"output": str(output), "rows": rows, "columns": columns, "scaling": scaling, "simulated": record.simulated}
    kind = "simulated " * record.simulated
    return Result(data, [f"Wrote {columns:,} features of {rows:,} {kind}windows to {output}"])
