# Replaced by the config.yaml of --config-dir, when there is one.
