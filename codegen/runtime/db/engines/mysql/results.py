"""The driver's reading of a result, in fewer calls. Its own makes several for each value, and doubles a list's time."""

from functools import lru_cache
from typing import Any

from pymysql.connections import TEXT_TYPES, MySQLResult
from pymysql.protocol import EOFPacketWrapper, FieldDescriptorPacket, MysqlPacket

from .loading import BINARY

# The first byte of a value. A lower one is its length, and a higher one says how many bytes the length takes.
_NULL = 251
_ENCODING = "utf-8"


@lru_cache(maxsize=256)
def _columns(packets: tuple[bytes, ...]) -> tuple[Any, Any, list[str | None]]:
    fields: Any = [FieldDescriptorPacket(each, _ENCODING) for each in packets]
    encodings = [None if each.type_code in TEXT_TYPES and each.charsetnr == BINARY else _ENCODING for each in fields]
    return fields, tuple(each.description() for each in fields), encodings


class FastResult(MySQLResult):
    connection: Any

    def _get_descriptions(self) -> None:
        self.fields, self.description, encodings = _columns(tuple(self.connection.payloads())[:-1])
        decoder = self.connection.decoders.get
        self.converters = [(each, decoder(field.type_code)) for each, field in zip(encodings, self.fields, strict=True)]

    def _read_rowdata_packet(self) -> None:
        rows, payloads = [], self.connection.payloads()
        data = next(payloads)
        for following in payloads:
            row: Any = []
            end = 0
            for encoding, convert in self.converters:
                if (size := data[end]) > _NULL:
                    row = self._read_row_from_packet(MysqlPacket(data, _ENCODING))  # type: ignore[attr-defined]
                    break
                start = end = end + 1
                if size == _NULL:
                    row.append(None)
                else:
                    value = data[start : (end := end + size)]
                    value = value if encoding is None else value.decode(encoding)
                    row.append(value if convert is None else convert(value))
            rows.append(tuple(row))
            data = following
        self.has_next = EOFPacketWrapper(MysqlPacket(data, _ENCODING)).has_next
        self.rows, self.affected_rows = tuple(rows), len(rows)
