"""The session_* tools, and the store through which every call joins a session and is recorded."""

from functools import lru_cache
from pathlib import Path

from codegen.runtime import Call, SyncCall, ToolError
from codeplane.ledger.book import Ledger, now_ms
from codeplane.workspace import data_folder, room_in
from generated.codeplane import models


@lru_cache(maxsize=8)
def _open(folder: Path | None, root: Path) -> Ledger:
    return Ledger((folder or data_folder()) / "ledger.db", root)


def _ledger(call: Call | SyncCall) -> Ledger:
    return _open(call.settings["state_dir"], call.settings["root"])


class _Store:
    """Works on the event loop: each step is one indexed statement, which takes less time than a hop to a thread."""

    async def join(self, call: Call, session_id: str | None) -> str:
        if call.tool == "session_create":
            # Made here, so that the reply's `meta` names the new session and its history starts with this call.
            return _ledger(call).create(call.caller, call.arguments.get("label"))
        return _ledger(call).join(call.caller, session_id, allow_closed=call.tool in ("session_info", "session_close"))

    async def record(self, call: Call, error: ToolError | None) -> None:
        # If reading the history added to it, paging one entry at a time would never end.
        if call.session_id and call.tool != "session_info":
            record = models.CallRecord(
                request_id=call.request_id,
                tool=call.tool,
                arguments={name: value for name, value in call.arguments.items() if name != "session_id"},
                timestamp_ms=call.timestamp_ms,
                duration_ms=max(0, now_ms() - call.timestamp_ms),
                ok=error is None,
                error_code=error.code if error else None,
            )
            _ledger(call).record(call.session_id, record)


store = _Store()


def create(args: models.SessionCreateInput, call: SyncCall) -> models.SessionSummary:
    return _ledger(call).summary(str(call.session_id))


def info(args: models.SessionInfoInput, call: SyncCall) -> models.SessionInfo:
    ledger, session_id = _ledger(call), str(call.session_id)
    room = room_in(call.settings["max_reply_bytes"])
    history = ledger.history(
        session_id, newest_first=args.newest_first, limit=args.limit, cursor=args.cursor, room=room
    )
    return models.SessionInfo(session=ledger.summary(session_id), history=history)


def close(args: models.SessionCloseInput, call: SyncCall) -> models.SessionSummary:
    ledger, session_id = _ledger(call), str(call.session_id)
    ledger.end(session_id)
    return ledger.summary(session_id)
