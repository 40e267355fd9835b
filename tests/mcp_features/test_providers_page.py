"""The loops that the manual prints work as they stand."""

import runpy

import pytest

from ..docs.following import follow
from .model_apis import model_api, results_in
from .provider_loops import KEY


@pytest.mark.long
def test_each_loop_of_the_manual_completes_a_round(tmp_path, monkeypatch, opened):
    from langchain_anthropic import ChatAnthropic

    (tmp_path / "specs").mkdir()
    follow("docs/providers.md", tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    opened("generated.notes")
    for library in ("anthropic", "gemini", "openai", "langchain", "pydantic_ai"):
        with model_api(("add_note", {"text": library})) as api:
            for prefix in ("ANTHROPIC", "GOOGLE_GEMINI", "OPENAI"):
                monkeypatch.setenv(f"{prefix}_BASE_URL", api.url)
                monkeypatch.setenv(f"{prefix.partition('_')[0]}_API_KEY", KEY)
            models = {"langchain": ChatAnthropic(model="scripted", max_tokens=99), "pydantic_ai": "anthropic:scripted"}
            ask = runpy.run_path(str(tmp_path / f"with_{library}.py"))["ask"]
            assert ask("Go on.", "ann", models.get(library, "scripted")) == "Done"
        assert f'"text":"{library}"' in str(results_in(api.requests[1]))
