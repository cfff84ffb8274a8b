"""What visitors are told of an exhibit. Other catalogue fields, such as a lender or a value, stay private."""

import re
from collections.abc import Sequence

from scanpose.sites import Exhibit

_PUBLIC = {
    "name": ("name", "title"),
    "artist": ("artist", "author", "creator", "maker"),
    "date": ("date", "year"),
    "medium": ("medium", "technique", "materials"),
    "description": ("description", "text", "caption"),
}
# `artist_id` is not Indonesian, though `artist (id)` is.
_FIELD = re.compile(r"([a-z]+)(?:[\s_.(\[-]+(?!(?:id|no|nr|by)$)([a-z]{2})(?:[_-][a-z]{2})?[)\]]?)?")


def caption(exhibit: Exhibit, languages: Sequence[str]) -> dict[str, str]:
    """Give each part in the first of the languages that has it, else with no language, else in English."""
    texts = {("name", ""): exhibit.title}
    for field, value in (exhibit.model_extra or {}).items():
        match = _FIELD.fullmatch(field.strip().lower())
        if match and isinstance(value, str | int) and value != "":
            texts[match[1], match[2] or ""] = str(value)
    order, found = [*(language[:2].lower() for language in languages), "", "en"], {}
    for part, names in _PUBLIC.items():
        given = [texts[name, language] for language in order for name in names if (name, language) in texts]
        if given and given[0]:
            found[part] = given[0]
    return found
