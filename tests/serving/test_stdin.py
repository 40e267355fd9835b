"""A server reads the same lines from a pipe, a socket and a file, although a file is read in another way."""

import json
import random
import socket
import subprocess
import sys
import zlib

import pytest

from codegen.runtime.mcp.stdin import MAX_LINE_BYTES

# The pause lets the input run ahead of the reader, until the buffer between them is full.
SLOW_READER = """
import asyncio, json, time, zlib
from codegen.runtime.mcp.stdin import read_lines

def take(line):
    print(json.dumps([len(line), zlib.crc32(line), line[:20].decode(), line[-20:].decode()]))
    if line == b"pause\\n":
        time.sleep(0.2)

asyncio.run(read_lines(take))
"""


def lines_read(data, kind, folder):
    (folder / "input").write_bytes(data)
    with open(folder / "input", "rb") as file, open(folder / "output", "wb") as output:
        command = [sys.executable, "-c", SLOW_READER]
        if kind == "socket":
            ours, theirs = socket.socketpair()
            with ours, theirs, subprocess.Popen(command, stdin=theirs, stdout=output) as reader:
                ours.sendall(data)
                ours.shutdown(socket.SHUT_WR)
                assert reader.wait(60) == 0
        else:
            source = {"stdin": file} if kind == "file" else {"input": data}
            subprocess.run(command, stdout=output, check=True, timeout=60, **source)
    return [json.loads(line) for line in (folder / "output").read_text().splitlines()]


@pytest.mark.parametrize("kind", ["pipe", "socket", "file"])
def test_each_line_arrives_whole_and_a_too_long_one_keeps_its_ends(kind, tmp_path):
    chance = random.Random(1)
    sizes = [chance.choice([0, 1, 50, 32_767, 32_768, 100_000]) for _ in range(100)]
    lines = [b"pause\n", *(chance.randbytes(size).hex().encode() + b"\n" for size in sizes), b"a\rb\r\n", b"no newline"]
    too_long = b"start" + b"." * (2 * MAX_LINE_BYTES) + b"end\n"
    (size, _, start, end), *read = lines_read(too_long + b"".join(lines), kind, tmp_path)
    assert [each[:2] for each in read] == [[len(line), zlib.crc32(line)] for line in lines]
    assert MAX_LINE_BYTES < size < 1.1 * MAX_LINE_BYTES
    assert (start[:5], end[-4:]) == ("start", "end\n")
