"""`serve`."""

from collections.abc import Sequence
from typing import Any

import click
from click.core import ParameterSource

from ..auth.claim_flags import claim_option
from ..auth.pinning import pinned_principal, require_user
from ..cli import (
    environment_option,
    example,
    model_options,
    no_auth_option,
    offered,
    read_only_option,
    setting_options,
    token_options,
    user_option,
)
from ..discovery.flags import discovery_options
from ..discovery.subsets import only_these
from ..mcp.access import Access
from ..mcp.preloading import import_sdk
from ..process import shutdown
from ..process.handler_threads import shared_pool
from ..registry import Registry
from ..values.results import max_reply_bytes

_HTTP_ONLY = ("host", "port", "workers")


def command(registry: Registry) -> click.Command:
    toolset = registry.toolset

    @click.command(epilog=example(toolset, "serve --http --port 8000"))
    @user_option
    @claim_option
    @read_only_option
    @discovery_options(toolset)
    @setting_options(toolset)
    @click.option("--http", is_flag=True, help="Serve MCP and REST over HTTP. Needs JWT_SECRET or JWT_JWKS_URL.")
    @click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
    @click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
    @click.option("--workers", type=click.IntRange(1), default=1, show_default=True, help="How many processes serve.")
    @no_auth_option
    @environment_option("JWT_JWKS_URL", "URL", "The public keys that tokens are checked with.")
    @token_options
    @environment_option("JWT_SIGN_IN_SCOPES", "SCOPES", "What a client asks for at first. Default: every scope.")
    @environment_option("JWT_SCOPE_PREFIX", "TEXT", "What the provider wants before the name of each scope.")
    @environment_option("ALLOWED_HOSTS", "NAMES", "The names by which clients reach this server, with commas.")
    @environment_option("ALLOWED_ORIGINS", "URLS", "The web origins that may call this server, with commas.")
    @environment_option("MAX_REPLY_BYTES", "N", "The largest result of a call, in bytes of JSON.")
    @environment_option("HANDLER_THREADS", "N", "How many plain handlers run at once. One user gets an eighth.")
    @model_options(toolset)
    def serve(
        user: str | None,
        read_only: bool,
        http: bool,
        host: str,
        port: int,
        workers: int,
        no_auth: bool,
        _claims: dict[str, object] | None = None,
        _only: Sequence[str] = (),
        _discover: bool = False,
        **settings: Any,
    ) -> None:
        """Serve the tools: over MCP on stdio, or with --http to many users."""
        # A bad limit is refused now, and not at the first call.
        max_reply_bytes()
        shared_pool()
        import_sdk()
        if http:
            from ..http.running import Recipe, run

            run(
                Recipe(toolset.package, settings, read_only, no_auth, user, _claims, _only, _discover),
                host,
                port,
                workers,
            )
            return
        for name in _HTTP_ONLY:
            if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--{name.replace('_', '-')} goes only with --http")
        from ..mcp.server import serve_stdio

        toolset.configure(**settings)
        tools = offered(only_these(registry, _only), read_only=read_only)
        require_user(tools, user, no_auth=no_auth)
        toolset.check_data_is_named(store=tools.uses_store)
        if _discover:
            from ..discovery.registry import DiscoveryRegistry

            tools = DiscoveryRegistry(tools)
        access = Access(
            tools,
            pinned_principal(registry, user, _claims),
            read_only=read_only,
            only=_only,
            identity="required" if user is None else "hidden",
        )
        if user is None and toolset.caller is not None and toolset.identity is None:
            click.echo("No --user is given, so tools that need a caller are hidden or will refuse.", err=True)
        with shutdown.stdio_process():
            serve_stdio(registry, access)

    return serve
