"""No edit of a spec makes the generator crash: it is accepted, or refused with positions."""

import copy
import json
import os
import random
from pathlib import Path

import pytest

from codegen.analysis.package import lower
from codegen.problems import SpecError
from codegen.spec.loading import load, load_text

ROOT = Path(__file__).parents[2]
ODD = [None, True, 0, -1, 1.5, "", "x", "id", "$row", "$rows", "$input", "$toggle", "{", "{x}", [], [1], {}, {"a": 1}]


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*path, key), item
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


@pytest.mark.parametrize("path", ["specs/todo_assistant.yaml", "tests/fixtures/shop/specs/shop.yaml"])
@pytest.mark.parametrize("rounds", [15, pytest.param(int(os.environ.get("FUZZ_ROUNDS", 100)), marks=pytest.mark.long)])
def test_a_spec_with_one_random_edit_never_crashes(path, rounds):
    original = load(ROOT / path).data
    everywhere = list(places(original))
    rng = random.Random(1)
    refused = 0
    for _ in range(rounds):
        data = holder = copy.deepcopy(original)
        at, _ = rng.choice(everywhere)
        for step in at[:-1]:
            holder = holder[step]
        holder[at[-1]] = value = rng.choice(ODD) if rng.random() < 0.6 else rng.choice(everywhere)[1]
        if rng.random() < 0.2:
            del holder[at[-1]]
        try:
            lower(load_text(json.dumps(data), "s.yaml"))
        except SpecError:
            refused += 1
        except Exception as error:
            error.add_note(f"after setting {at} to {value!r}, or deleting it")
            raise
    assert 0 < refused < rounds
