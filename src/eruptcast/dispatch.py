"""The list of commands, and the one way that any of them is run."""

import importlib
from typing import TYPE_CHECKING

from eruptcast.result import Result

if TYPE_CHECKING:
    from eruptcast.schema import FullConfig

# Each command is the function `run` of the module of the same name. Values: what it does, and an example.
COMMANDS = {
    "train": (
        "backtest a forecaster, log the evidence and register the model",
        "site.streams=streams.csv site.eruptions=eruptions.csv scales.window=12h scales.horizon=6h",
    ),
    "predict": (
        "forecast a record with a stored model",
        "model_uri=models:/NAME@champion site.streams=streams.csv site.eruptions=eruptions.csv output=now.csv",
    ),
    "ui": ("open the MLflow UI on this store", "ui.port=5001"),
    "simulate": ("write a simulated site", "output=demo site.simulation.precursor_strength=0"),
    "ingest": (
        "turn waveforms into streams",
        "site.waveforms=archive/ site.inventory=station.xml scales.interval=10min output=streams.parquet",
    ),
    "inspect": ("report on the quality of a record", "site.streams=streams.csv site.eruptions=eruptions.csv"),
    "features": ("write the feature matrix", "site.streams=streams.csv output=features.parquet"),
    "stress": ("test how skill holds with less or faulty data", "stress.studies=[training_size,faults]"),
    "score": (
        "give any tool's forecast the same metrics, baselines and report",
        "forecast=theirs.csv site.eruptions=eruptions.csv scales.horizon=6h",
    ),
    "compare": ("pair two runs on the times that they share", "runs=[RUN_A,RUN_B]"),
    "benchmark": ("backtest one config on many sites", "suite=sites.csv"),
    "reproduce": ("run a run again from its id", "run_id=RUN"),
    "sweep": ("search time scales and model settings with Optuna", "sweep=time_scales sweep.trials=40"),
    "promote": ("make a version the champion, if it passes the gates", "model_uri=models:/NAME@challenger"),
    "rollback": ("restore the previous champion", "site.name=NAME"),
    "models": ("list the registered versions, their evidence and the promotions", "site.name=NAME"),
    "monitor": (
        "issue live forecasts from a growing record",
        "site.streams=live.csv site.eruptions=eruptions.csv model_uri=models:/NAME@champion output=live/",
    ),
    "templates": ("search for precursors that recur", "site.streams=streams.csv site.eruptions=eruptions.csv"),
    "transfer": ("leave one volcano out, and register a pooled model", "experiment=transfer_2025"),
    "regimes": ("find tremor regimes, with no catalogue", "site.streams=streams.csv"),
    "cache": ("show the size of the cache, or empty it", "cache.clear=true"),
}


def run_command(name: str, config: "FullConfig") -> Result:
    """Run the command of this name, on the config's cluster if it names one."""
    from eruptcast.parallel import on_cluster

    with on_cluster(config.cluster):
        result: Result = importlib.import_module(f"eruptcast.commands.{name}").run(config)
    return result
