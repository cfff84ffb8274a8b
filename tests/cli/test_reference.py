import re

import write_api


def test_the_reference_is_up_to_date():
    assert write_api.PAGE.read_text(encoding="utf-8") == write_api.page(), "Run: make docs"


def test_every_public_name_has_a_docstring_that_names_its_arguments():
    lacking = []
    for definition in write_api.public_names().values():
        members = write_api.public_members(definition) if definition.is_class else []
        for one in (definition, *members):
            text = one.docstring.value if one.docstring else ""
            described = (
                {member.name for member in members if member.docstring} if one is definition else set()
            )
            names = {parameter.name for parameter in write_api.parameters(one)} - described
            if not text or (missing := [name for name in names if not re.search(rf"\b{name}\b", text)]):
                lacking.append(f"{one.path}: {missing if text else 'no docstring'}")
    assert not lacking, "\n".join(lacking)
