"""Each database finds the rows that a plain reading of the rule does."""

import random
import re
import unicodedata

SPEC = """
spec: 1
name: finding
tables:
  texts:
    shared: true
    columns: {id: {type: integer, key: true}, title: {type: string}, body: {type: string, nullable: true}}
tools:
  add: {description: Add., sql: "INSERT INTO texts (title, body) VALUES (:title, :body)"}
  exact: &find
    description: Find.
    input: {properties: {text: {type: string}}}
    list: {table: texts, search: {text: $input.text, in: [title, body]}, page: {limit: 5}}
    returns: {rows: $rows, total: $total}
  loose:
    description: Find.
    input: {properties: {text: {type: string}}}
    list: {table: texts, search: {text: $input.text, in: [title, body], typos: 1}, page: {limit: 5}}
    returns: {rows: $rows, total: $total}
""".replace(" &find", "")
WORDS = [
    *("Straße", "STRASSE", "Crème", "cre\u0300me", "brûlée", "Œuvres", "ﬁnance", "ΟΔΥΣΣΕΥΣ", "οδυσσευς", "Łódź", "Ærø"),
    *(
        "Москва",
        "йогурт",
        "İstanbul",
        "ＷＩＤＥ",
        "한국어",
        unicodedata.normalize("NFD", "한국인"),
        "東京都",
        "it’s",
        "it's",
    ),
    *("100%", "a_b", "a.c", "(x)", "back\\slash", "[group]", "10001", "garden", "gardens,", "re-garden", "“quoted”"),
]


def folded(text):
    plain = dict(zip("øłđħŧı’", "oldhti'", strict=True)) | {"æ": "ae", "œ": "oe"}
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", "".join(plain.get(c, c) for c in apart if not unicodedata.combining(c)))


def is_one_typo_from(word, other):
    shorter, longer = sorted((word, other), key=len)
    if len(shorter) < len(longer):
        return any(longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer)))
    places = [i for i in range(len(word)) if word[i] != other[i]]
    return len(places) < 2 or (
        places == [places[0], places[0] + 1]
        and word[places[0] : places[1] + 1] == other[places[0] : places[1] + 1][::-1]
    )


def has(word, text, typos):
    whole = [*re.findall(r"\w+", text), *text.split()]
    return word in text or (
        typos and len(word) >= 5 and word.isalpha() and any(is_one_typo_from(word, each) for each in whole)
    )


def mistyped(word, chance):
    place = chance.randrange(len(word))
    before, letter, after = word[:place], word[place], word[place + 1 :]
    return chance.choice(
        [
            word,
            word.upper(),
            word[place:],
            before + after,
            f"{before}q{after}",
            f"{before}q{letter}{after}",
            before + after[:1] + letter + after[1:],
        ]
    )


async def test_a_search_finds_what_its_rule_says(build, database_url):
    package, chance = build(SPEC).use_database(database_url), random.Random(11)
    texts = [(" ".join(chance.sample(WORDS, 2)), chance.choice([None, *WORDS])) for _ in range(60)]
    for title, body in texts:
        await package.call("add", title=title, body=body)
    found_by_typo = 0
    for _ in range(150):
        query = " ".join(
            mistyped(folded(word) if chance.random() < 0.5 else word, chance)
            for word in chance.sample(WORDS, chance.choice([1, 1, 1, 2]))
        )
        totals = []
        for tool, typos in (("exact", False), ("loose", True)):
            haystacks = (folded(f"{title} {body or ''}") for title, body in texts)
            expected = [
                key
                for key, text in enumerate(haystacks, 1)
                if all(has(word, text, typos) for word in folded(query).split())
            ]
            result = await package.call(tool, text=query)
            assert ([row["id"] for row in result["rows"]], result["total"]) == (expected[:5], len(expected)), (
                tool,
                query,
            )
            totals.append(len(expected))
        found_by_typo += totals[1] > totals[0]
    assert found_by_typo > 15
