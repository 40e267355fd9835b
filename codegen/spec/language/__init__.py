"""The spec language, one module for each topic. The models check a spec's structure, and give editors its schema."""

from .base import PATTERN_WORDS, SQL_NAME, Conditions
from .database_bodies import Create, Delete, Get, List, Selecting, Update
from .evals import Eval
from .query_body import Query
from .resources import Message, Prompt, Resource
from .responses import Envelope
from .root import Spec, json_schema
from .serving import Setting, Upstream
from .sql_body import Sql
from .tables import Column, ForeignKey, Table
from .tools import Example, Tool
