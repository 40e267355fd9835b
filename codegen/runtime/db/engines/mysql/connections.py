"""Connect to MySQL or MariaDB, and set whatever a statement's meaning depends on."""

import re
import ssl
from contextlib import closing
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

from ....errors import SetupError
from ....process.waiting import can_wait_for_sockets
from ...urls import Url
from ..base.connections import Engine, Link

# Left out are the modes that change the grammar, and those that refuse the zero dates that old tables have as defaults.
_SETTINGS = (
    "sql_mode = 'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_VALUE_ON_ZERO'",
    "sql_auto_is_null = 0, sql_safe_updates = 0, foreign_key_checks = 1, completion_type = 0",
    "sql_quote_show_create = 1",
    # Each of these cuts a result short without an error.
    "sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824",
)
_MARIADB_SETTINGS = ("max_recursive_iterations = 4294967295, default_regex_flags = ''",)
_OLDEST = {True: (10, 6, 0), False: (8, 0, 31)}
_PLACE = "SELECT id, host FROM information_schema.processlist WHERE id = {}"
_CANCEL_SECONDS = 2
_PARAMETERS = ("ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "unix-socket", "charset")
_TLS_MODES = ("disabled", "preferred", "required", "verify_ca", "verify_identity")


class Mysql(Engine):
    name = "mysql"
    sqlalchemy_url = "mysql+pymysql://"
    sqlalchemy_features = ("insert_returning", "update_returning", "delete_returning")

    def __init__(self, url: Url, *, external: bool) -> None:
        super().__init__(url, external=external)
        if find_spec("pymysql") is None:
            raise SetupError("MySQL and MariaDB need a driver; run: pip install 'toolspec[mysql]'")
        self._options = options = {name.replace("_", "-"): value for name, value in url.query}
        if options.keys() - set(_PARAMETERS):
            raise SetupError(f"For MySQL, DATABASE_URL takes only timeout, pool_size, {', '.join(_PARAMETERS)}")
        if not url.database or len(url.hosts) > 1:
            raise SetupError("DATABASE_URL must name one host and a database, as in mysql://user@host/name")
        usual = "verify_identity" if "ssl-ca" in options else "required" if "ssl-cert" in options else "preferred"
        self._tls_mode = options.get("ssl-mode", usual).lower()
        if self._tls_mode not in _TLS_MODES:
            raise SetupError(f"The ssl-mode in DATABASE_URL must be one of {', '.join(_TLS_MODES)}")

    def can_wait_on_loop(self) -> bool:
        return can_wait_for_sockets()

    def connect(self) -> Link:
        link = self._connect(self.url.timeout)
        try:
            version = link.get_server_info().removeprefix("5.5.5-")
            if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST[link.is_mariadb]:
                raise SetupError(f"The server is {version}; Toolspec needs MySQL 8.0.31 or MariaDB 10.6, or later")
            link.send(f"SET SESSION {', '.join(_SETTINGS + _MARIADB_SETTINGS * link.is_mariadb)}")
            link.send("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
            link.stop_statement = partial(self._kill, link.send(_PLACE.format("connection_id()")).texts)
        except BaseException:
            link.is_abandoned = False
            link.close()
            raise
        connected: Link = link
        return connected

    def begin_script(self, *, write: bool) -> str:
        return "START TRANSACTION"

    def _kill(self, places: list[list[str]]) -> None:
        """A server that has restarted gives the same numbers to other connections, so the address must match too."""
        with closing(self._connect(_CANCEL_SECONDS)) as link:
            for place in places:
                if link.send(_PLACE.format(int(place[0]))).texts == [place]:
                    link.send(f"KILL CONNECTION {int(place[0])}")

    def _connect(self, seconds: float) -> Any:
        from pymysql.constants import CLIENT, FIELD_TYPE
        from pymysql.converters import conversions

        from .link import Link

        host, port = self.url.hosts[0] if self.url.hosts else ("", "")
        link = Link(
            host=host,
            port=int(port or 0),
            unix_socket=self._options.get("unix-socket"),
            user=self.url.user,
            password=self.url.password.encode(),
            database=self.url.database,
            charset="utf8mb4",
            autocommit=True,
            client_flag=CLIENT.FOUND_ROWS,  # An UPDATE counts the rows that it matches, changed or not.
            conv={**conversions, FIELD_TYPE.BIT: int.from_bytes},
            program_name="toolspec",
            ssl=self._tls,
            ssl_disabled=self._tls_mode == "disabled",
            **dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), seconds),
        )
        link.stop_blocking()
        link.patience, link.stop_statement = seconds, lambda: None
        return link

    @cached_property
    def _tls(self) -> ssl.SSLContext | None:
        """With none, the driver uses TLS if the server offers it."""
        if self._tls_mode in ("disabled", "preferred"):
            return None
        try:
            context = ssl.create_default_context(cafile=self._options.get("ssl-ca"))
            if "ssl-cert" in self._options:
                context.load_cert_chain(self._options["ssl-cert"], self._options.get("ssl-key"))
        except OSError:
            raise SetupError("A certificate or a key that DATABASE_URL names can't be read") from None
        context.check_hostname = self._tls_mode == "verify_identity"
        if self._tls_mode == "required":
            context.verify_mode = ssl.CERT_NONE
        return context


ENGINE = Mysql
