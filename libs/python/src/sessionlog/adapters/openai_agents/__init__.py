"""A session for the OpenAI Agents SDK. It needs the extra `openai-agents`."""

from ._session import SessionlogSession

__all__ = ["SessionlogSession"]
