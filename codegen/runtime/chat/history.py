"""Conversations in the database, which is also all that replicas know of each other's turns and rates."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from ..auth.policy import Rate
from ..data import JsonObject, to_data
from ..db.columns import Integer, Text, Timestamp
from ..db.connection import Connection
from ..db.database import Database
from ..errors import Conflict, NotFound, RateLimited, ToolError
from ..store.rates import count_in_window
from ..store.statements import run_alone
from ..toolset import Toolset
from .exchange import Exchange, Pending
from .settings import MAX_REMEMBERED

# A running turn renews its hold on the conversation. When a replica dies, the hold lapses after this long.
HOLD = timedelta(seconds=30)
_RATE_SECONDS = 60

metadata = sa.MetaData()
conversations = sa.Table(
    "toolspec_conversations",
    metadata,
    sa.Column("id", Text(), primary_key=True),
    sa.Column("spec", Text(), nullable=False),
    sa.Column("owner", Text(), nullable=False),
    sa.Column("title", Text(), nullable=False),
    sa.Column("length", Integer, nullable=False),
    sa.Column("created_at", Timestamp(), nullable=False),
    sa.Column("updated_at", Timestamp(), nullable=False),
    sa.Column("held_until", Timestamp()),
    sa.Index("toolspec_conversations_by_owner", "spec", "owner", "updated_at"),
)
exchanges = sa.Table(
    "toolspec_exchanges",
    metadata,
    sa.Column("conversation_id", Text(), sa.ForeignKey(conversations.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("number", Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Timestamp(), nullable=False),
    sa.Column("record", Text(), nullable=False),
)
rates = sa.Table(
    "toolspec_chat_rates",
    metadata,
    sa.Column("spec", Text(), primary_key=True),
    sa.Column("owner", Text(), primary_key=True),
    sa.Column("since", Timestamp(), nullable=False),
    sa.Column("messages", Integer, nullable=False),
)


@dataclass(frozen=True)
class Hold:
    """The right to write a conversation's newest exchange, and the exchanges before it."""

    conversation_id: str
    number: int
    earlier: list[Exchange]


class History:
    """One spec's conversations. Another owner's conversation gets the answer that a missing one gets."""

    def __init__(self, toolset: Toolset) -> None:
        self._spec = toolset.name
        self.database = Database(toolset.store_url, "toolspec:chat", metadata)

    async def begin(self, owner: str, conversation_id: str | None, exchange: Exchange, rate: int) -> Hold:
        """Count the message, and store it in a conversation that no other turn is using."""

        def work(plain: Connection) -> Hold:
            self._count(plain, owner, rate)
            now, connection = datetime.now(UTC), plain.sqlalchemy()
            taken = {"updated_at": now, "held_until": now + HOLD}
            if conversation_id is None:
                hold = Hold(str(uuid.uuid4()), 1, [])
                title = "".join(filter(str.isprintable, " ".join(exchange.message.split())[:80]))
                new = {"id": hold.conversation_id, "spec": self._spec, "owner": owner, "title": title, "length": 1}
                connection.execute(conversations.insert().values(**new, **taken, created_at=now))
            else:
                row = self._find(connection, owner, conversation_id, lock=True)
                if _is_held(row):
                    raise Conflict("This conversation is still answering an earlier message", retryable=True)
                earlier = [each for _, each in _latest(connection, row, MAX_REMEMBERED, 0)]
                hold = Hold(row.id, row.length + 1, earlier)
                taking = conversations.update().where(conversations.c.id == row.id)
                connection.execute(taking.values(**taken, length=hold.number))
            first = {"conversation_id": hold.conversation_id, "number": hold.number, "record": exchange.dump()}
            connection.execute(exchanges.insert().values(**first, created_at=now))
            return hold

        return await run_alone(self.database, work, write=True)

    async def save(self, hold: Hold, exchange: Exchange | None) -> bool:
        """Store the exchange, if one is given, and renew the hold or end it. False if the hold has been lost."""
        record = None if exchange is None else exchange.dump()
        ended = exchange is not None and exchange.answer is not None

        def work(connection: sa.Connection) -> bool:
            ours = conversations.update().where(
                conversations.c.id == hold.conversation_id,
                conversations.c.length == hold.number,
                conversations.c.held_until.is_not(None),
            )
            held = connection.execute(ours.values(held_until=None if ended else datetime.now(UTC) + HOLD)).rowcount
            if record is not None:
                key = (exchanges.c.conversation_id == hold.conversation_id, exchanges.c.number == hold.number)
                connection.execute(exchanges.update().where(*key).values(record=record))
            return bool(held)

        return await self.database.run(work, None, write=True)

    async def pending(self, owner: str, conversation_id: str) -> Pending | None:
        """The call that the conversation's last answer asks the person to confirm."""

        def work(connection: sa.Connection) -> Pending | None:
            latest = _latest(connection, self._find(connection, owner, conversation_id), 1, 0)
            return latest[0][1].pending if latest else None

        return await self.database.run(work, None, write=False)

    async def list(self, owner: str, limit: int, offset: int) -> JsonObject:
        """The owner's conversations, the last used first."""

        def work(connection: sa.Connection) -> JsonObject:
            owned = self._owned_by(owner)
            page = conversations.select().where(owned).order_by(conversations.c.updated_at.desc(), conversations.c.id)
            return {
                "conversations": [_summary(row) for row in connection.execute(page.limit(limit).offset(offset))],
                "total": connection.scalar(sa.select(sa.func.count()).where(owned)),
            }

        return await self.database.run(work, None, write=False)

    async def read(self, owner: str, conversation_id: str, limit: int, offset: int) -> JsonObject:
        """A conversation with its messages in order. The page is counted in exchanges, back from the newest."""

        def work(connection: sa.Connection) -> JsonObject:
            row, messages = self._find(connection, owner, conversation_id), []
            for sent, exchange in _latest(connection, row, limit, offset):
                calls = [{**call.described(), "arguments": call.arguments} for call in exchange.calls]
                messages += [
                    {"role": "user", "content": exchange.message, "created_at": to_data(sent)},
                    {
                        "role": "assistant",
                        "content": exchange.answer,
                        "tool_calls": calls,
                        "error": exchange.error,
                        **exchange.pending_step(),
                    },
                ]
            return {**_summary(row), "messages": messages}

        return await self.database.run(work, None, write=False)

    async def delete(self, owner: str, conversation_id: str) -> None:
        def work(connection: sa.Connection) -> None:
            row = self._find(connection, owner, conversation_id)
            connection.execute(conversations.delete().where(conversations.c.id == row.id))

        await self.database.run(work, None, write=True)

    def _owned_by(self, owner: str) -> sa.ColumnElement[bool]:
        return (conversations.c.spec == self._spec) & (conversations.c.owner == owner)

    def _find(self, connection: sa.Connection, owner: str, conversation_id: str, *, lock: bool = False) -> Any:
        row = None
        if len(conversation_id) <= 36 and conversation_id.isprintable():
            query = conversations.select().where(self._owned_by(owner), conversations.c.id == conversation_id.lower())
            row = connection.execute(query.with_for_update() if lock else query).first()
        if row is None:
            raise NotFound("Conversation not found")
        return row

    def _count(self, connection: Connection, owner: str, rate: int) -> None:
        key = {"spec": self._spec, "owner": owner}
        if seconds := count_in_window(connection, rates.name, "messages", key, Rate(rate, _RATE_SECONDS)):
            raise RateLimited(f"The limit is {rate} messages a minute; try again in {seconds} s", seconds=seconds)


def interrupted() -> ToolError:
    return ToolError("The answer was interrupted", code="interrupted")


def _is_held(row: Any) -> bool:
    return row.held_until is not None and row.held_until > datetime.now(UTC)


def _latest(connection: sa.Connection, row: Any, limit: int, offset: int) -> list[tuple[datetime, Exchange]]:
    newest = row.length - offset
    query = exchanges.select().where(
        exchanges.c.conversation_id == row.id, exchanges.c.number.between(newest - limit + 1, newest)
    )
    found = []
    for each in connection.execute(query.order_by(exchanges.c.number)):
        exchange = Exchange.load(each.record)
        if exchange.answer is None and not (each.number == row.length and _is_held(row)):
            exchange.fail(interrupted())
        found.append((each.created_at, exchange))
    return found


def _summary(row: Any) -> JsonObject:
    times = {"created_at": to_data(row.created_at), "updated_at": to_data(row.updated_at)}
    return {"conversation_id": row.id, "title": row.title, "exchanges": row.length, **times}
