"""The committed log, read by the grammar of docs/replica-format.md and by no code of metart's."""

import io
import re
import sqlite3
import struct

from conftest import ROOT

GRAMMAR = (ROOT / "docs/replica-format.md").read_text().split("```text\n")[1].split("```")[0]
RULES = {
    name: re.findall(r"(\w*)\((.*?)\)", rule)
    for name, rule in re.findall(r"^(\w+) *=(.*(?:\n .*)*)", GRAMMAR, re.MULTILINE)
}


def read(kind, data):
    if kind.endswith("?"):
        return read(kind[:-1], data) if read("bool", data) else None
    if kind.startswith("["):
        return [read(kind[1:-1], data) for _ in range(read("uint", data))]
    match kind:
        case "uint":
            first = data.read(1)[0]
            return first if first < 251 else int.from_bytes(data.read(2 << first - 251), "little")
        case "int":
            half, is_negative = divmod(read("uint", data), 2)
            return -half - 1 if is_negative else half
        case "bool":
            return (False, True)[data.read(1)[0]]
        case "real":
            return struct.unpack("<d", data.read(8))[0]
        case "bytes":
            return data.read(read("uint", data))
        case "text":
            return read("bytes", data).decode()
    choices = RULES[kind]
    name, fields = choices[read("uint", data) if len(choices) > 1 else 0]
    return {
        "is": name,
        **{key: read(it, data) for key, it in re.findall(r"(\w+): ([^,]+)", fields)},
    }


def test_the_specification_reads_version_1():
    sample = (ROOT / "tests/replicas/version1.db").as_uri()
    rows = sqlite3.connect(f"{sample}?immutable=1", uri=True).execute("SELECT record FROM log")
    bodies = []
    for (record,) in rows:
        data = io.BytesIO(record[5:])
        bodies.append(read("Record", data)["body"])
        assert (record[0], data.read()) == (1, b"")
    snapshot = next(it for it in bodies if it["is"] == "Snapshot")
    assert snapshot["ledger"]["class"]["name"] == "Depot"
    actions = [it["action"] for it in bodies if it["is"] == "Request"]
    arguments = [it["arguments"] for action in actions for it in action.get("updates", [])]
    assert [{"is": "Text", "value": b"plum"}] in arguments
    assert {it["is"] for it in actions} == {"Apply", "Lock", "Unlock"}
