# Later entries win. `eruptcast train --cfg` prints the result, with every key.
defaults:
  - settings            # each key's default, from eruptcast.settings
  - site: simulated
  - model: hybrid
  - validation: walk_forward
  - sweep: null
  - user                 # the config.yaml of --config-dir
  - experiment: null
  - _self_
