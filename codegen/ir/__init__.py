"""The intermediate representation: what a checked spec means.

Nodes are frozen, and hold no Python source; `emit` prints them. A field with `compare=False` is derived from others, or
is a name that the generator invented, so `diff` ignores it. A new kind of body needs no line here.
"""

from ..runtime.auth.policy import Rate
from ..runtime.db.schema import ForeignKey
from ..runtime.mcp.upstream import Upstream
from ..runtime.settings import Setting
from .bodies import Body, Forward, Handler
from .database_bodies import (
    ArgumentTest,
    Assignment,
    Children,
    Cleared,
    Condition,
    Create,
    DatabaseBody,
    Delete,
    Filter,
    Get,
    Holds,
    List,
    NewUuid,
    Ordering,
    Plan,
    Reference,
    Requirement,
    Search,
    Targeted,
    Update,
    Words,
)
from .envelope import Envelope, EnvelopeModel
from .evals import Eval, ExpectedCall
from .expressions import (
    Argument,
    Array,
    ColumnValue,
    Constant,
    Each,
    Expression,
    Lookup,
    Not,
    Now,
    Object,
    Projection,
    Row,
    RowCount,
    Rows,
    Text,
    Today,
    Total,
    Variable,
)
from .http import Api, Http, Parameter, Payload
from .package import Agent, Database, Family, Package, Positions, Server, Sessions
from .query_body import Query, QueryTables
from .resources import Entry, FileBody, Message, Messages, Prompt, Rendered, Resource, TextBody
from .sql_body import Sql
from .statements import Binding, CallerBinding, OneMore, Paging, ResultColumn, Statement
from .steps import Step, Steps
from .tables import Column, Table
from .team import Allow, CallerValue, Policy
from .tools import Example, Tool
from .types import (
    ANY,
    NULL,
    Enumeration,
    Enveloped,
    Field,
    ListOf,
    MapOf,
    Model,
    ModelType,
    PageOf,
    Scalar,
    Type,
    Union,
)
from .walking import find
