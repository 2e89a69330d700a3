"""What can happen to a session behind an adapter's back."""

import pytest

from sessionlog.adapters import HistoryError

from . import eventually


def events_of(log, ref, **query):
    return [event for page in log.pages(ref, raw=True, **query) for event in page.events]


def redact_text(log, ref, text, **query):
    """Redacts the events whose data has `text`, of which there must be some."""
    seqs = [event.seq for event in events_of(log, ref, **query) if text in event.raw]
    assert seqs
    log.redact(ref, seqs)
    return seqs


def age_out(log, admin, ref):
    """Shortens the retention window to nothing, which hides every event of the tenant."""
    admin.put_policy(retention={"message_ttl_days": 1e-8})
    eventually(lambda: log.get_session(ref).availability == "aged_out")


def lose_start(log, ref):
    log.append(ref, {"type": "note", "data": None}, create={"start_known": False})


def reset_by_timer(log, ref):
    generation = log.put_session(ref, reset={"mode": "idle", "idle_seconds": 1}).generation
    eventually(lambda: log.get_session(ref).generation > generation)


def raises_fault(fault):
    return pytest.raises(HistoryError, check=lambda error: error.fault == fault)


def shown(log, ref, word):
    """The session's preview, and the messages that a search for the word finds, oldest first."""
    view = eventually(lambda: (page := log.list_sessions(prefix=ref, include="last_message")).stale is False and page)
    found = eventually(lambda: (page := log.search(word, ref=ref)).stale is False and page)
    preview = view.sessions[0].last_message
    return preview and (preview.role, preview.text), [(hit.role, hit.snippet) for hit in reversed(found.hits)]
