"""Write docs/api.md from the docstrings of the public names: python docs/write_api.py"""

import re
import textwrap
from pathlib import Path

import griffe

import scanpose

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = (
    "# API reference\n\n`make docs` writes this page from the docstrings. [Conventions](conventions.md) "
    "gives the frames and units. Bad input raises `ScanposeError`.\n"
)
# Beside `scanpose.__all__`: what its functions return, and what the manual imports from elsewhere.
OTHERS = """
    localization.Candidate detection.Sightings detection.Detection sites.Place sites.Room sites.Exhibit
    rendering.Renderer rendering.Frame sites.plan.draw_plan sites.plan.Plan
    simulation.Agent
    simulation.Visitor simulation.Wanderer simulation.Forklift simulation.Conveyor simulation.Meander
    simulation.Grid simulation.Mount simulation.ring simulation.survey_venue simulation.plan_visit
    detection.survey.Survey detection.survey.Spot workflows.history.Revision
    workflows.assess.Assessment workflows.detect.Detections workflows.split.Split
""".split()  # noqa: SIM905


def public_names():
    """Each name as users import it, with its definition."""
    package = griffe.load("scanpose", search_paths=[Path(scanpose.__file__).parents[1]])
    found = {name: package[name] for name in [*scanpose.__all__, *OTHERS]}
    return {f"scanpose.{name}": one.final_target if one.is_alias else one for name, one in found.items()}


def public_members(owner):
    """A class's methods and properties, and those of its attributes that have a docstring."""
    return [
        member
        for name, member in owner.members.items()
        if not name.startswith("_")
        and (member.is_function or "property" in member.labels or member.docstring)
    ]


def parameters(definition):
    """Of a function, or of a class's constructor."""
    return [one for one in getattr(definition, "parameters", ()) if one.name not in ("self", "cls")]


def signature(definition):
    parts = []
    for parameter in parameters(definition):
        kind = parameter.kind.name
        if kind == "keyword_only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        if kind.startswith("var_"):
            parts.append(("*" if kind == "var_positional" else "**") + parameter.name)
        else:
            parts.append(
                parameter.name if parameter.default is None else f"{parameter.name}={parameter.default}"
            )
    result = f" -> {definition.returns}" if getattr(definition, "returns", None) else ""
    return "\n".join(
        textwrap.wrap(f"{definition.name}({', '.join(parts)}){result}", 100, subsequent_indent="    ")
    )


def markdown(docstring):
    """A Google-style docstring, with its sections as lists and code."""
    blocks = []
    for block in re.split(r"\n\n(?=\S)", docstring.value if docstring else ""):
        title, _, body = block.partition(":\n    ")
        body = textwrap.dedent(f"    {body}")
        if title in ("Args", "Attributes"):
            entries = (" ".join(entry.split()).partition(": ") for entry in re.split(r"\n(?=\S)", body))
            blocks.append("\n".join(f"- `{name}`: {text}" for name, _, text in entries))
        elif title == "Example":
            blocks.append(f"```pycon\n{body}\n```")
        else:
            blocks.append(
                " ".join((f"**{title}:** {body}" if title in ("Returns", "Raises") else block).split())
            )
    return "\n\n".join(blocks)


def entry(title, definition):
    parts = [title]
    if definition.is_function or parameters(definition):
        parts.append(f"```python\n{signature(definition)}\n```")
    parts.append(markdown(definition.docstring))
    members = public_members(definition) if definition.is_class else []
    parts.append(
        "\n".join(f"- `{one.name}`: {markdown(one.docstring)}" for one in members if one.is_attribute)
    )
    parts += [entry(f"### {definition.name}.{one.name}", one) for one in members if one.is_function]
    return "\n\n".join(filter(None, parts))


def page():
    names = sorted(public_names().items(), key=lambda item: (item[1].is_class, item[0].count("."), item[0]))
    contents = " · ".join(f"[{one.name}](#{name.replace('.', '').lower()})" for name, one in names)
    return (
        "\n\n".join([INTRODUCTION + "\n" + contents, *(entry(f"## {name}", one) for name, one in names)])
        + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
