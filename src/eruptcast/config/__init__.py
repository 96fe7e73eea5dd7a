"""Typed, frozen settings, and their composition by Hydra. Each default is written here, once."""
