"""A checkpointer for LangGraph. It needs the extra `langgraph`."""

from ._saver import SessionlogSaver

__all__ = ["SessionlogSaver"]
