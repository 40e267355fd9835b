"""The test_* tools. They are async so that a cancellation reaches the running tests."""

import asyncio

from codegen.runtime import Call
from codeplane.handlers.startup import open_workspace
from codeplane.progress import reporting
from codeplane.testing import Suite
from generated.codeplane import models


async def _suite(call: Call, repo_path: str | None, limit: int | None = None) -> Suite:
    workspace = await asyncio.to_thread(open_workspace, call, repo_path, limit)
    return Suite(workspace, python=call.settings["python"], owner=call.caller, checks=call.settings["checks"])


async def discover(args: models.TestDiscoverInput, call: Call) -> models.Discovery:
    suite = await _suite(call, args.repo_path)
    async with reporting(call.report_progress):
        return await suite.discover(
            args.paths,
            keyword=args.keyword,
            markers=args.markers,
            timeout_seconds=args.timeout_seconds,
            checks_only=args.checks_only,
            limit=args.limit,
            cursor=args.cursor,
        )


async def run(args: models.TestRunInput, call: Call) -> models.RunResult:
    suite = await _suite(call, args.repo_path, args.limit)
    return await suite.run(
        args.paths,
        keyword=args.keyword,
        markers=args.markers,
        failed_only=args.failed_only,
        fail_fast=args.fail_fast,
        check=args.check,
        fix=args.fix,
        group_failures=args.group_failures,
        timeout_seconds=args.timeout_seconds,
        cursor=args.cursor,
        progress=call.report_progress,
    )
