"""Sessions as a file of a release's data set, with each event's data byte for byte."""

import gzip
import json

from .damage import events_of
from .stack import ROOT

FIXTURES = ROOT / "test/adapters/fixtures"


def save_sessions(log, name, *refs):
    """Gives the types of the events that it has saved."""
    sessions = {ref: events_of(log, ref) for ref in refs}
    stored = [
        {
            "ref": ref,
            "events": [
                {
                    field: value
                    for field in ("type", "role", "id", "raw")
                    if (value := getattr(event, field)) is not None
                }
                for event in events
            ],
            "redacted": [event.seq for event in events if event.redacted],
        }
        for ref, events in sessions.items()
    ]
    folder = FIXTURES / json.loads((ROOT / "package.json").read_text())["version"]
    folder.mkdir(exist_ok=True)
    (folder / f"python-{name}.json.gz").write_bytes(gzip.compress(json.dumps(stored, indent=1).encode(), mtime=0))
    return {event.type for events in sessions.values() for event in events}


def load_sessions(log, name, release):
    for session in json.loads(gzip.decompress((FIXTURES / release / f"python-{name}.json.gz").read_bytes())):
        ref, events = session["ref"], session["events"]
        for start in range(0, len(events), 1000):
            log.append(ref, events[start : start + 1000], create={"reset": {"mode": "none"}})
        if session["redacted"]:
            log.redact(ref, session["redacted"])
