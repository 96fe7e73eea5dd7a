from tests.support.browser import page  # noqa: F401
from tests.support.trained import geyser, geyser_files, geyser_site, geyser_trained  # noqa: F401
