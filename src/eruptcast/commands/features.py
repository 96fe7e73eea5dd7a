"""`features`: write the feature matrix that a forecaster would learn from."""

from eruptcast.config.core import Config
from eruptcast.data.io.output import check_output, write_table
from eruptcast.data.record import load_record
from eruptcast.errors import UserError
from eruptcast.feature_extraction.preprocessing import fit_preparation
from eruptcast.feature_extraction.windows import issue_times
from eruptcast.forecasting.dataset import feature_columns
from eruptcast.result import Result


def run(config: Config) -> Result:
    output = check_output(config.output)
    record = load_record(config)
    if record.streams is None:
        raise UserError("Features need streams. Give site.streams=FILE or site.waveforms=ARCHIVE.")
    preparation = fit_preparation(
        record.streams, config, before=config.validation.test_start, keep_junk=config.site.keep_junk
    )
    clean, scales = preparation.clean(record.streams), preparation.scales
    times = issue_times(clean.index, scales.interval, scales.window, scales.step)
    names = feature_columns(preparation, config)
    matrix = preparation.features(clean, times, names, n_jobs=config.n_jobs, cache=config.cache, dtype=float)
    write_table(matrix, output)
    rows, columns = matrix.shape
    scaling = {name: scale.method for name, scale in preparation.streams.items()}
    data = {"output": str(output), "rows": rows, "columns": columns, "scaling": scaling, "simulated": record.simulated}
    kind = "simulated " * record.simulated
    return Result(data, [f"Wrote {columns:,} features of {rows:,} {kind}windows to {output}"])
