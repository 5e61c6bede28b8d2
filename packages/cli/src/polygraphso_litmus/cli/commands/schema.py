from typing import Annotated

import typer

_SkillFlag = Annotated[bool, typer.Option("--skill", help="That of a skill's bundle.")]


def command(skill: _SkillFlag = False) -> None:
    """Print the JSON Schema of the evidence bundle."""
    import json

    import msgspec

    from polygraphso_litmus.core.bundle import Bundle
    from polygraphso_litmus.core.skill_bundle import SkillBundle

    schema = msgspec.json.schema(SkillBundle if skill else Bundle)
    print(
        json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2)
    )
