"""Lists of messages, each stored as its difference from an earlier one. That is what keeps a thread's growth linear."""

from collections.abc import Sequence
from typing import NamedTuple

from ..._shared.history_error import HistoryError
from ..._shared.records import Record, decode, encode
from .._events import LIST, new_key

# The keys of a few messages, or the key of a stored list.
ListRef = list[str] | str
# A message's key, or `[start, stop]` for a slice of the base.
Piece = str | list[int]

MAX_INLINE_KEYS = 4


class StoredList(NamedTuple):
    base: str | None
    pieces: list[Piece]
    length: int


class Lists:
    def __init__(self, ref: str, records: Sequence[Record]) -> None:
        self._ref = ref
        self._records = {record.id or "": record for record in records if record.type == LIST}

    def keys_of(self, named: ListRef) -> list[str]:
        if not isinstance(named, str):
            return named
        chain = [self._open(named)]
        while chain[-1].base is not None:
            chain.append(self._open(chain[-1].base))
        keys: list[str] = []
        for _, pieces, _ in reversed(chain):
            base, keys = keys, []
            for piece in pieces:
                keys += [piece] if isinstance(piece, str) else base[piece[0] : piece[1]]
        return keys

    def add(self, keys: list[str], new_records: list[Record]) -> ListRef:
        if len(keys) <= MAX_INLINE_KEYS:
            return keys
        best = StoredList(None, list(keys), len(keys))
        for base in self._likely_bases(keys):
            try:
                base_keys = self.keys_of(base)
            except HistoryError:
                # A list that is redacted, or whose start is gone, is no reason to drop what comes next.
                continue
            if base_keys == keys:
                return base
            pieces = _pieces_of(keys, base_keys)
            if len(pieces) < len(best.pieces):
                best = StoredList(base, pieces, len(keys))
        key = new_key()
        self._records[key] = Record(LIST, key, encode(best._asdict()))
        new_records.append(self._records[key])
        return key

    def _likely_bases(self, keys: Sequence[str]) -> list[str]:
        """Of the lists that brought in any of these messages, the newest. And the longest, since it may be any number
        of subgraphs that have written the newest."""
        wanted = set(keys)
        related = [
            key
            for key, record in reversed(self._records.items())
            if not record.redacted and any(isinstance(it, str) and it in wanted for it in self._open(key).pieces)
        ]
        longest = sorted(related, key=lambda key: -self._open(key).length)
        return list(dict.fromkeys(related[:2] + longest[:2]))

    def _open(self, key: str) -> StoredList:
        record = self._records.get(key)
        if record is None:
            raise HistoryError(self._ref, "partial", f"it needs the list {key}, which is gone")
        if record.memo is None:
            fields = decode(self._ref, record)
            record.memo = StoredList(fields["base"], fields["pieces"], fields["length"])
        stored: StoredList = record.memo
        return stored


def _pieces_of(keys: Sequence[str], base: Sequence[str]) -> list[Piece]:
    places = {key: place for place, key in enumerate(base)}
    pieces: list[Piece] = []
    for key in keys:
        place = places.get(key)
        last = pieces[-1] if pieces else None
        if place is None:
            pieces.append(key)
        elif isinstance(last, list) and last[1] == place:
            last[1] += 1
        else:
            pieces.append([place, place + 1])
    return pieces
