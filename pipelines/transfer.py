"""The transfer paper's method on your volcanoes. With no arguments the pool is simulated.

python pipelines/transfer.py --config-dir volcanoes/
python pipelines/transfer.py --config-dir volcanoes/ --new-site new.csv transfer.pool=phreatic
"""

import argparse

import eruptcast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--config-dir", help="a folder whose config.yaml lists transfer.sites")
    parser.add_argument("--new-site", help="the streams of a volcano outside the pool, to forecast")
    given = parser.parse_intermixed_args()

    study = eruptcast.transfer("experiment=transfer_2025", *given.overrides, config_dir=given.config_dir)
    print("SIMULATED DATA. " * study["simulated"] + study["verdict"])
    print(f"The report is {study['report']}, and the model is {study['model_uri']}")
    if given.new_site:
        model = eruptcast.load_forecaster(study["model_uri"])
        print(model.predict(eruptcast.read_streams(given.new_site), since="latest").to_string(index=False))


if __name__ == "__main__":
    main()
