"""One module per command: settings in, steps run, results logged."""
