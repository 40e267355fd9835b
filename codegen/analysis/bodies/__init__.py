"""The kinds of body. Each has a module here, a macro file in `templates/bodies/`, and a class in the runtime."""

from . import create, delete, forward, get, handler, http, list_, query, sql, steps, update

KINDS = (
    create.KIND,
    get.KIND,
    list_.KIND,
    update.KIND,
    delete.KIND,
    sql.KIND,
    query.KIND,
    handler.KIND,
    forward.KIND,
    http.KIND,
    steps.KIND,
)
