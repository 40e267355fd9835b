"""`serve`."""

from typing import Any

import click

from ..cli import example, offered, read_only_option, setting_options, user_option
from ..registry import MCPToolRegistry


def command(registry: MCPToolRegistry) -> click.Command:
    toolset = registry.toolset

    @click.command(epilog=example(toolset, "serve --user alice"))
    @user_option
    @read_only_option
    @setting_options(toolset)
    def serve(user: str | None, read_only: bool, **settings: Any) -> None:
        """Serve the tools over MCP on stdio."""
        from ..server import ToolServer

        toolset.configure(**settings)
        ToolServer(offered(registry, read_only=read_only), user=user).run("stdio")

    return serve
