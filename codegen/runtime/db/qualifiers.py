"""Where a table is qualified by its database's name, as in MySQL, that name stands for the database in use."""

from .policy.refusal import Refused
from .policy.statement import Statement


def without_database(text: str, name: str, dialect: str) -> str:
    """The database's name is blanked out before each table, so that a copy under another name reads its own tables."""
    try:
        sql = Statement(text, dialect)
    except Refused:
        return text  # The parser reports it.
    names = {index: sql.name(index) for index in sql.whole if sql[index].is_name}
    places = [index for index, each in names.items() if each == sql.syntax.fold(name)]
    is_an_alias = any(sql[index + 1].key != "." for index in places)
    defined = {each for i, each in names.items() if sql.matches(i + 1, "as", "(") or sql[i + 1].key == "("}
    has_with = any(token.key == "with" for token in sql.tokens)
    for index in (index for index in places if sql[index + 1].key == "." and sql[index - 1].key != "."):
        is_table = sql[index - 1].key in ("from", "join", "into", "update") or sql[index + 3].key == "."
        # Without it, the name of a WITH query would hide the table's.
        is_hidden = has_with and names.get(index + 2) in defined
        if (is_table or not is_an_alias) and not is_hidden:
            start, end = sql[index].start, sql[index + 2].start
            text = text[:start] + " " * (end - start) + text[end:]
    return text
