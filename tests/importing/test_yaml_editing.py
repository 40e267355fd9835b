"""A file that is changed holds the new data, by PyYAML's reading, and every comment that it had."""

import json
import random
import re

import pytest
import yaml

from codegen.importing.yaml_editing import rewritten

TEXT = """\
# c1
spec: 1
tables:  # c2
    # c3
    notes:
        description: |  # c4
            Text with # a hash
            # and a line like a comment
        columns:
            id: {type: integer, key: true}  # c5
            # c6
            "a # b": {type: string}
            wide: {
                type: string,  # c7
                enum: [x, y]
            }
        unique:
        - [id]  # c8
        # c9
        - [wide]

    # c10
    tags: {shared: true}
# c11
"""
ALIASED = "a: &x\n  b: 1  # c1\nc: *x  # c2\nd:\n  <<: *x\n  e: 2  # c3\n"


def mappings(data):
    yield data
    for value in data.values():
        if isinstance(value, dict):
            yield from mappings(value)


@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), ALIASED, '# c1\n{"a": {"b": 1}}'])
def test_random_edits(text):
    chance = random.Random(1)
    for _ in range(60):
        data = json.loads(json.dumps(yaml.safe_load(text)))  # An alias becomes a copy.
        for _ in range(chance.randint(1, 3)):
            holder = chance.choice(list(mappings(data)))
            key = chance.choice([*holder, "new"])
            holder[key] = chance.choice([7, "two\nlines", ["a"], {"k": {"j": "# no"}}])
            if len(holder) > 1 and chance.random() < 0.4:
                del holder[key]
        edited = rewritten(text, data, "a.yaml")
        assert yaml.safe_load(edited) == data
        assert sorted(re.findall(r"# c\d+", edited)) == sorted(re.findall(r"# c\d+", text))


def test_only_the_lines_that_differ_are_written():
    data = yaml.safe_load(TEXT)
    data["tables"]["notes"]["columns"] |= {"id": {"type": "string"}, "day": {"type": "string"}}
    expected = TEXT.replace("{type: integer, key: true}", "{type: string}")
    assert rewritten(TEXT, data, "a.yaml") == expected.replace("    }\n", "    }\n            day: {type: string}\n")
