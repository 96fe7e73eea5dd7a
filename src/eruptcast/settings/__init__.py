"""Typed, frozen settings. Each default is written here, once; `conf/` holds presets that change them."""
