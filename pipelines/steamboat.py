"""The counterparts of the Steamboat paper's Figures 4 to 10. With no arguments the geyser is simulated.

python pipelines/steamboat.py
python pipelines/steamboat.py --output figures site=steamboat validation.test_start=2018-09-15
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd

import eruptcast
from eruptcast.reporting.scores import draw_roc
from eruptcast.reporting.style import new_figure

# The paper's Figure 5 shows the consensus before each eruption, and Figure 9 adds the probability. One panel has both.
FIGURES = {
    "04_timeline": "timeline",
    "05_and_09_eruptions": "eruptions",
    "08_feature_series": "feature_series",
    "10_one_eruption": "close_up",
}


def draw_figure_6(fine: pd.DataFrame, coarse: pd.DataFrame, simulated: bool, path: Path) -> None:
    """Plain ROC curves of the consensus at both intervals, and of each stream's amplitude."""
    fine, coarse = (table[table["status"] == "ok"] for table in (fine, coarse))
    curves = {"consensus": (fine, "score"), "consensus on coarse rows": (coarse, "score")}
    curves |= {name.removeprefix("baseline/"): (fine, name) for name in fine if name.startswith("baseline/amplitude/")}
    figure, (axis,) = new_figure(size=(6.5, 6))
    draw_roc(axis, {name: (table["label"].to_numpy(), table[key].to_numpy()) for name, (table, key) in curves.items()})
    axis.set_title("SIMULATED DATA" * simulated, loc="right")
    figure.savefig(path)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--output", type=Path, default=Path("steamboat_figures"))
    parser.add_argument("--coarse", default="10min", help="the interval that Figure 6 compares with")
    given = parser.parse_intermixed_args(arguments)
    settings = ["experiment=steamboat_2025", *given.overrides]

    coarse = eruptcast.train(*settings, f"scales.interval={given.coarse}")
    fine = eruptcast.train(*settings)  # last, so that it stays the challenger
    stress = eruptcast.stress(*settings, "stress.studies=[training_size]")

    given.output.mkdir(parents=True, exist_ok=True)
    for name, logged in FIGURES.items():
        shutil.copyfile(fine["figures"][logged], given.output / f"figure_{name}.png")
    shutil.copyfile(stress["figures"]["training_size"], given.output / "figure_07_training_size.png")
    forecasts = (pd.read_parquet(result["forecast"]) for result in (fine, coarse))
    draw_figure_6(next(forecasts), next(forecasts), fine["simulated"], given.output / "figure_06_roc.png")
    metrics = fine["metrics"]
    print("SIMULATED DATA. " * fine["simulated"] + fine["verdict"])
    print(f"The paper's latched AUC: {metrics['auc_latched']:.2f}, and {metrics['auc_latched_null']:.2f} by chance.")
    print(f"The figures are in {given.output}")


if __name__ == "__main__":
    main()
