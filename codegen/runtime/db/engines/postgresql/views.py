"""PostgreSQL won't change the type of a column that a view uses, so such views are dropped and then made again."""

import sqlalchemy as sa

from ...migrations.alteration import Alteration
from ...migrations.plan import Statement

# Each view that uses the columns, or uses such a view, after those that it uses. Format's %I and %L do the quoting.
_VIEWS = sa.text("""
    WITH RECURSIVE uses AS (
        SELECT rule.ev_class AS view, used.refobjid AS source, used.refobjsubid AS source_column
        FROM pg_depend AS used JOIN pg_rewrite AS rule ON rule.oid = used.objid
        WHERE used.classid = 'pg_rewrite'::regclass AND used.refclassid = 'pg_class'::regclass
          AND rule.ev_class <> used.refobjid
    ), found (view, depth) AS (
        SELECT view, 1 FROM uses JOIN pg_attribute ON attrelid = source AND attnum = source_column
        WHERE (source, attname) IN (
            SELECT to_regclass(quote_ident(table_name)), column_name
            FROM unnest(CAST(:tables AS text[]), CAST(:columns AS name[])) AS changed (table_name, column_name))
        UNION SELECT uses.view, depth + 1 FROM found JOIN uses ON source = found.view WHERE depth < 100
    )
    SELECT view::regclass::text AS name, relowner::regrole::text AS owner, pg_get_viewdef(view) AS query,
        array_to_string(reloptions, ', ') AS options,
        ARRAY(
            SELECT format('GRANT %s ON %s TO %s', privilege_type, view::regclass,
                    CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
                || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
            FROM aclexplode(coalesce(relacl, acldefault('r', relowner)))
        ) || ARRAY(
            SELECT CASE objsubid WHEN 0 THEN format('COMMENT ON VIEW %s IS %L', view::regclass, description)
                ELSE format('COMMENT ON COLUMN %s.%I IS %L', view::regclass, attname, description) END
            FROM pg_description LEFT JOIN pg_attribute ON attrelid = objoid AND attnum = objsubid
            WHERE objoid = view AND classoid = 'pg_class'::regclass
        ) AS grants_and_comments,
        relkind = 'v' AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = view)
            AND NOT EXISTS (SELECT FROM pg_rewrite WHERE ev_class = view AND rulename <> '_RETURN')
            AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = view AND (attacl IS NOT NULL OR atthasdef))
            AS is_plain
    FROM (SELECT view, max(depth) AS depth FROM found GROUP BY view) AS views JOIN pg_class ON oid = view
    ORDER BY depth, name
""")
_DEFAULT_GRANTEES = sa.text(
    "SELECT DISTINCT grantee::regrole::text FROM pg_default_acl, aclexplode(defaclacl) WHERE grantee <> 0 ORDER BY 1"
)


def dependent_views(connection: sa.Connection, changes: list[Alteration]) -> tuple[list[Statement], list[Statement]]:
    """What drops them, and what makes them again.

    Where a view can't be made again exactly, nothing is planned, and PostgreSQL refuses the change itself.
    """
    drops: list[Statement] = []
    creates: list[Statement] = []
    changed = [(change.present_name, change.sources[name]) for change in changes for name in change.converted]
    # After a rename, a view's text could mean something else.
    if not changed or any(change.renames for change in changes):
        return drops, creates
    tables, columns = zip(*changed, strict=True)
    found = connection.execute(_VIEWS, {"tables": list(tables), "columns": list(columns)}).all()
    if not all(view.is_plain for view in found):
        return drops, creates
    newcomers = ", ".join(["PUBLIC", *connection.scalars(_DEFAULT_GRANTEES)])
    for view in found:
        options = f" WITH ({view.options})" if view.options else ""
        script = [
            f"CREATE VIEW {view.name}{options} AS {view.query.strip().removesuffix(';')}",
            f"ALTER VIEW {view.name} OWNER TO {view.owner}",
            f"REVOKE ALL ON {view.name} FROM {newcomers}",
            *view.grants_and_comments,
        ]
        drops.insert(0, Statement(f"DROP VIEW {view.name}", f"replace the view {view.name}"))
        creates += [Statement(sql, f"make the view {view.name} again") for sql in script]
    return drops, creates
