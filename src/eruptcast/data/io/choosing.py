"""Choose a catalogue's rows: one geyser or volcano of several, its eruptions, or only its major ones."""

import re
import unicodedata

from eruptcast.data.io.layout import simplify
from eruptcast.data.io.sheets import Sheet, nearest
from eruptcast.errors import UserError

_KIND_NAMES = ("type", "eventtype", "kind", "category", "class", "activity", "activitytype", "event")
_ERUPTION = r"(?:\w+ )?eruptions?"
_NO_ERUPTION = (
    r"(?:\w+ )?(?:intrusion|swarm|unrest|crisis|earthquake|quake|tremor|landslide|lahar|rockfall|inflation)s?"
    r"|(?:no|non|not an?|failed|aborted|false) ?(?:eruption|eruptive|alarm)"
)


def one_source(sheet: Sheet, source: str | None) -> Sheet:
    """The rows of one geyser or volcano, given by its name or its number."""
    column = sheet.find("geyser", "geysername", "volcanoname", "volcano")
    if column is None:
        return sheet
    names = sheet.text(column)
    keys = names.map({name: _source_key(name) for name in names.unique()})
    if source is None:
        if keys[keys != ""].nunique() > 1:
            raise UserError(f"{sheet.origin} lists several sources ({nearest('', names)}); choose one with site.source")
        return sheet
    chosen = keys == _source_key(source)
    if (number := sheet.find("geyserid", "volcanonumber")) is not None:
        chosen |= sheet.text(number) == str(source)
    if not chosen.any():
        listing = nearest(str(source), names)
        raise UserError(f"{sheet.origin} does not list site.source={source}; its nearest sources are {listing}")
    return sheet.keep(chosen, "of other sources")


def only_eruptions(sheet: Sheet) -> Sheet:
    """Leave out the rows that a column of types calls intrusions or the like, and refuse types that are unclear."""
    chosen = [sheet.named(name, "rows") for name in sheet.options.rows or ()]
    for column in (name for name in sheet.cells if simplify(name) in _KIND_NAMES and name not in chosen):
        cells = sheet.text(column)
        kinds = cells.str.normalize("NFKD").str.lower().str.replace(r"[^a-z ]", "", regex=True).str.strip()
        other = kinds.str.fullmatch(_NO_ERUPTION)
        eruption = kinds.str.fullmatch(_ERUPTION) & ~other
        if eruption.any() and other.any() and (eruption | other).all():
            sheet.warn(f"left out the rows whose {column!r} is {nearest('', cells[other])}, which are no eruptions")
            sheet = sheet.keep(eruption, f"whose {column!r} is no eruption")
        elif kinds[kinds != ""].nunique() > 1 and (other.any() or (kinds == "eruption").any()):
            key = sheet.options.key("rows")
            raise UserError(
                f"{sheet.origin} lists several kinds of event in {column!r} ({nearest('', cells)}). Name those that "
                f"are eruptions, as in {key}.{simplify(column)}=[Eruption,Explosion] (rows= in Python)"
            )
    return sheet


def only_majors(sheet: Sheet) -> Sheet:
    """The rows of a plain table that are marked as major eruptions."""
    if (flag := sheet.find("maj", "major")) is not None:
        return sheet.keep(sheet.text(flag).str.lower().isin(("1", "1.0", "true", "yes", "y", "x")), "not major")
    if (kind := sheet.find("type", "kind", "size")) is not None:
        return sheet.keep(sheet.text(kind).str.lower().str.startswith("maj"), "not major")
    sheet.warn("major eruptions are not marked, so site.majors_only keeps every row")
    return sheet


def _source_key(name: str) -> str:
    return re.sub(r"[\W_]|geyser$", "", unicodedata.normalize("NFKD", str(name)).casefold())
