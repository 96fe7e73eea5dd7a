"""The regimes paper's method on your record. With no arguments the record is simulated.

python pipelines/regimes.py site.streams=streams.csv
python pipelines/regimes.py site.waveforms=archive/ site.inventory=station.xml regimes.tune=true sweep.trials=60
"""

import sys

import eruptcast


def main(overrides: list[str]) -> None:
    study = eruptcast.regimes("experiment=regimes_2023", *overrides)
    print("SIMULATED DATA. " * study["simulated"] + study["verdict"])
    for regime in study["regimes"]:
        print(f"{regime['start']} to {regime['end']}  {regime['name']}  {regime.get('signature', '')}")
    for change in (study["causal"] or {}).get("changes", []):
        print(f"Causal: {change['from']} to {change['to']}, flagged {change['flagged']}, {change['outcome']}")
    print(f"The report is {study['report']}, and the model is {study['model_uri']}")


if __name__ == "__main__":
    main(sys.argv[1:])
