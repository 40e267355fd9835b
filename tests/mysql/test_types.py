"""The type that the checker gives to an expression suits the one that the server gives it."""

from benchmarks.mysql.real import is_right
from codegen.analysis.tables import check_tables
from codegen.json_schema.keywords import or_null
from codegen.runtime.db.policy.confining import confine
from codegen.spec.loading import load_text
from codegen.sql.catalog import Catalog
from codegen.sql.checking import check_statements
from codegen.sql.schemas import schema_of

from .conftest import HERE

EXPRESSIONS = """
    -pinned; id / 0; id % 0; id MOD 2; id DIV 2; price * 2; score + 1; title + 1; id | 1; pinned + pinned; !pinned
    pinned XOR TRUE; id > 1 && id < 3; price <=> NULL; title REGEXP '^C'; title NOT RLIKE 'x'
    title LIKE 'a!%' ESCAPE '!'
    BINARY title = 'a'; coalesce(price, 0); coalesce(id, 'none'); ifnull(done_at, now()); greatest(id, price)
    nullif(id, 1); if(pinned, 1.5, 2); CASE WHEN pinned THEN pinned ELSE 2 END
    CASE urgency WHEN 'low' THEN urgency END
    CAST(price AS SIGNED); CAST(id AS UNSIGNED); CAST(id AS CHAR); CAST(title AS DATE); CAST(id AS DECIMAL(5, 1))
    CAST('2030-01-01' AS DATETIME); CONVERT(id, CHAR); CONVERT(title USING utf8mb4); round(price); round(score, 1)
    floor(price); floor(score); abs(pinned); truncate(price, 1); mod(price, 2); concat(id, title)
    substring(title, 1, 2)
    substring(title FROM 2); trim(LEADING 'C' FROM title); left(title, 1); locate('a', title); position('a' IN title)
    current_date; current_timestamp; now(6); curtime(); current_date - INTERVAL 1 DAY; current_date + INTERVAL 1 HOUR
    date_sub(now(), INTERVAL id WEEK); adddate(current_date, 1); '2030-01-01' + INTERVAL 1 DAY; current_date + 1
    timestampadd(DAY, 1, now()); extract(YEAR FROM now()); datediff(now(), done_at); unix_timestamp(now(3))
    from_unixtime(id); from_unixtime(id, '%Y'); last_day(now()); str_to_date('2030', '%Y'); year(done_at)
    json_unquote(json_extract('{"a": 1}', '$.a')); json_length('[]'); sum(id) OVER (); avg(id) OVER ()
    sum(score) OVER (); lag(price) OVER (ORDER BY id); row_number() OVER (); max(pinned) OVER ()
    (SELECT std(id) FROM visits)
"""


def test_an_expression_is_typed_as_the_server_types_it(office):
    catalog = Catalog("mysql", check_tables(load_text((HERE / "office.yaml").read_text("utf-8"), "a.yaml")).values())
    wrong = []
    for expression in filter(str.strip, EXPRESSIONS.replace("\n", ";").split(";")):
        sql = f"SELECT {expression} AS value FROM notes"
        try:
            value = check_statements([sql], catalog, {}, bool)[0][0].columns[0].value
            confine(sql, catalog)
        except Exception as error:
            wrong.append((expression, str(error)))
            continue
        schema = or_null(schema_of(value.type)) if value.nullable else schema_of(value.type)
        with office.direct.connection.cursor() as cursor:
            cursor.execute(sql)
            if value.type is None or not is_right(schema, cursor.description[0], [each for (each,) in cursor]):
                wrong.append((expression, schema, cursor.description[0]))
    assert wrong == []
