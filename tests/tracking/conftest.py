from tests.support.trained import geyser, geyser_files, geyser_site, geyser_trained  # noqa: F401
