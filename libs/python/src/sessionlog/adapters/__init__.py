"""Storage for agent frameworks. Each subpackage needs its framework, which an extra of the same name installs."""

from ._shared.history_error import HistoryError, HistoryFault

__all__ = ["HistoryError", "HistoryFault"]
