"""`config`."""

import json
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from ..auth.claim_flags import claim_arguments, claim_option
from ..auth.pinning import pinned_principal, require_user
from ..cli import example, no_auth_option, print_json, read_only_option, setting_options, user_option
from ..discovery.flags import discovery_options
from ..discovery.subsets import only_these
from ..observability.options import ENV_FILE
from ..registry import Registry


def command(registry: Registry) -> click.Command:
    toolset = registry.toolset

    @click.command(epilog=example(toolset, "config --user alice"))
    @user_option
    @claim_option
    @no_auth_option
    @read_only_option
    @discovery_options(toolset)
    @setting_options(toolset)
    def config(
        user: str | None,
        read_only: bool,
        no_auth: bool = False,
        database_url: str | None = None,
        _claims: dict[str, object] | None = None,
        _only: Sequence[str] = (),
        _discover: bool = False,
        **given: Any,
    ) -> None:
        """Print the snippet that adds this server to an MCP client."""
        pinned_principal(registry, user, _claims)
        require_user(only_these(registry, _only), user, no_auth=no_auth)
        args = ["-m", toolset.package, "serve"]
        args += ["--user", user] if user is not None else []
        args += claim_arguments(_claims)
        args += ["--no-auth"] if no_auth else []
        args += ["--read-only"] if read_only else []
        args += [word for pattern in _only for word in ("--only", pattern)]
        args += ["--discover"] if _discover else []
        if (env_file := click.get_current_context().meta.get(ENV_FILE)) is not None:
            args += ["--env-file", str(env_file)]
        # Clients start servers in any directory and with a bare environment, so every path is made absolute.
        env = {"PYTHONPATH": str(toolset.project), "PYTHONSAFEPATH": "1"}
        if database_url is not None:
            env["DATABASE_URL"] = _absolute(database_url)
        elif toolset.has_tables and env_file is None and os.environ.get("DATABASE_URL"):
            click.echo("DATABASE_URL is set, but is not copied; pass --database-url to include it.", err=True)
        for setting in toolset.declared_settings:
            if env_file is not None and given.get(setting.name) is None:
                continue  # The server reads it from the file, over which a value here would win.
            if setting.secret or (setting.required and not (given[setting.name] or os.environ.get(setting.env))):
                env[setting.env] = f"<your {setting.name}>"
            elif (value := setting.read(given[setting.name])) != setting.default:
                env[setting.env] = str(value)
        if toolset.api is not None and env_file is None:
            env |= dict.fromkeys(toolset.api.credential_variables(), "")  # One that stays empty is not sent.
            if base_url := os.environ.get(toolset.api.base_url_variable):
                env[toolset.api.base_url_variable] = base_url
        server = {"command": sys.executable, "args": args, "env": env}
        print_json(json.dumps({"mcpServers": {toolset.server_name: server}}, indent=2, ensure_ascii=False))

    return config


def _absolute(database_url: str) -> str:
    from ..db import engines

    return engines.for_url(database_url).portable_url(database_url)
