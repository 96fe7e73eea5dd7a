"""The settings that every HTML page is rendered with."""

import jinja2


def html_environment(package: str) -> jinja2.Environment:
    """For the templates in a package's ``html`` folder. Values are escaped, and an unknown name is an error."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package, "html"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
