"""Update the data, train, and promote if the gates pass. Exits 1 if the champion stays as it was.

python pipelines/retrain.py --config-dir kilauea/
python pipelines/retrain.py site=steamboat validation.test_start=2018-09-15

Training reads the tables and the catalogue afresh, and ingests the days of an archive or service that are new.
Keep validation.test_start fixed, so that each version is compared with the champion on the same eruptions.
"""

import argparse
import sys

import eruptcast


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("overrides", nargs="*", metavar="key=value")
    parser.add_argument("--config-dir", help="a folder whose config.yaml describes the site")
    given = parser.parse_intermixed_args(arguments)

    try:
        trained = eruptcast.train(*given.overrides, config_dir=given.config_dir)
        outcome = eruptcast.promote(*given.overrides, f"model_uri={trained['model_uri']}", config_dir=given.config_dir)
    except eruptcast.UserError as error:
        print(error, file=sys.stderr)
        return 2
    print("SIMULATED DATA. " * trained["simulated"] + trained["verdict"])
    print(f"{trained['model_uri']} is " + ("now the champion." if outcome["promoted"] else "not promoted:"))
    for reason in outcome["reasons"]:
        print(f"  {reason}")
    return 0 if outcome["promoted"] else 1


if __name__ == "__main__":
    sys.exit(main())
