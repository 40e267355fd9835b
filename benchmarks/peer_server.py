"""The `todo_chatbot` server as a competent user writes it by hand, on FastMCP and async SQLModel.

It has the generated server's index and durability. With a port as its argument it serves HTTP, with a JWT.
"""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_access_token
from pydantic import BaseModel
from sqlalchemy import Index, event, make_url
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlmodel import Field, SQLModel, col, select
from sqlmodel.ext.asyncio.session import AsyncSession


class Task(SQLModel, table=True):
    __tablename__ = "tasks"
    __table_args__ = (Index("ix_tasks_user", "user_id", "id"), {"sqlite_autoincrement": True})

    id: int = Field(default=None, primary_key=True)
    user_id: str
    title: str
    description: str | None = None
    completed: bool = False


class Receipt(BaseModel):
    task_id: int
    status: str
    title: str


class Listed(BaseModel):
    id: int
    title: str
    completed: bool


url = make_url(os.environ["DATABASE_URL"])
if url.get_backend_name() == "sqlite":
    engine = create_async_engine(url.set(drivername="sqlite+aiosqlite"))

    @event.listens_for(engine.sync_engine, "connect")
    def set_pragmas(connection: Any, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.cursor().execute(f"PRAGMA {pragma}")

else:
    engine = create_async_engine(url.set(drivername="postgresql+psycopg"), pool_size=10, pool_pre_ping=True)
sessions = async_sessionmaker(engine, class_=AsyncSession, expire_on_commit=False)


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(SQLModel.metadata.create_all)
    yield
    await engine.dispose()


def verifier() -> Any:
    from fastmcp.server.auth.providers.jwt import JWTVerifier

    return JWTVerifier(public_key=os.environ["JWT_SECRET"], algorithm="HS256")


mcp = FastMCP("todo-mcp-server", lifespan=lifespan, auth=verifier() if sys.argv[1:] else None)


def checked(user_id: str) -> str:
    token = get_access_token()
    if token is not None and token.claims["sub"] != user_id:
        raise ToolError("user_id names another user")
    return user_id


async def find(session: AsyncSession, user_id: str, task_id: int) -> Task:
    task = await session.get(Task, task_id)
    if task is None or task.user_id != checked(user_id):
        raise ToolError(f"Task {task_id} not found")
    return task


@mcp.tool
async def add_task(user_id: str, title: str, description: str | None = None) -> Receipt:
    """Create a new task"""
    if not title.strip():
        raise ToolError("title must not be blank")
    async with sessions.begin() as session:
        session.add(task := Task(user_id=checked(user_id), title=title, description=description))
    return Receipt(task_id=task.id, status="created", title=task.title)


@mcp.tool
async def list_tasks(user_id: str, status: Literal["all", "pending", "completed"] = "all") -> list[Listed]:
    """Retrieve tasks from the list"""
    statement = select(Task).where(Task.user_id == checked(user_id)).order_by(col(Task.id))
    if status != "all":
        statement = statement.where(Task.completed == (status == "completed"))
    async with sessions() as session:
        return [Listed(id=t.id, title=t.title, completed=t.completed) for t in await session.exec(statement)]


@mcp.tool
async def complete_task(user_id: str, task_id: int) -> Receipt:
    """Mark a task as complete"""
    async with sessions.begin() as session:
        task = await find(session, user_id, task_id)
        task.completed = True
    return Receipt(task_id=task.id, status="completed", title=task.title)


@mcp.tool
async def delete_task(user_id: str, task_id: int) -> Receipt:
    """Remove a task from the list"""
    async with sessions.begin() as session:
        await session.delete(task := await find(session, user_id, task_id))
    return Receipt(task_id=task.id, status="deleted", title=task.title)


@mcp.tool
async def update_task(user_id: str, task_id: int, title: str | None = None, description: str | None = None) -> Receipt:
    """Modify task title or description"""
    async with sessions.begin() as session:
        task = await find(session, user_id, task_id)
        task.title = task.title if title is None else title
        task.description = task.description if description is None else description
    return Receipt(task_id=task.id, status="updated", title=task.title)


if __name__ == "__main__":
    if sys.argv[1:]:
        mcp.run("http", show_banner=False, host="127.0.0.1", port=int(sys.argv[1]), stateless_http=True)
    else:
        mcp.run(show_banner=False)
