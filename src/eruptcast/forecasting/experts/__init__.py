"""The experts that come with eruptcast, one family to a module."""
