"""Tells which of a socket's messages from the site is the reply to which of the page's."""

from collections import Counter, deque
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from har_to_tools.protocols.frames import Packet, possible_ids, read_call, split_frame
from har_to_tools.protocols.messages import is_content, is_named_after

_MAX_UNANSWERED = 256
_MAX_CANDIDATES = 16  # for a reply without an id
_MAX_FORMS = 1_000
_KEYS_OF_A_FORM = 8


class _Sent(NamedTuple):
    name: str
    ids: set[str]
    on_reply: Callable[[], None]


class Replies:
    """Pairs messages by their ids, once the site has repeated one. Until then, an `id` may only name a record."""

    def __init__(self) -> None:
        self._unanswered: deque[_Sent] = deque(maxlen=_MAX_UNANSWERED)
        self._repeats_ids = False
        self._unasked: Counter[tuple[str, ...]] = Counter()  # by form: how many more came unasked than as replies

    def expect(self, frame: str, on_reply: Callable[[], None]) -> None:
        """Call `on_reply` when the site has answered the frame's last packet."""
        for packet in split_frame(frame)[-1:]:
            self._unanswered.append(_Sent(read_call(packet).name, _ids(packet), on_reply))

    def receive(self, frame: str | bytes) -> None:
        for packet in split_frame(frame, is_sent=False) if isinstance(frame, str) else ():
            if sent := self._find_by_id(packet) or self._find_by_form(packet):
                self._unanswered.remove(sent)
                sent.on_reply()

    def _find_by_id(self, packet: Packet) -> _Sent | None:
        ids = _ids(packet)
        found = next((sent for sent in self._unanswered if sent.ids & ids), None)
        self._repeats_ids |= found is not None
        return found

    def _find_by_form(self, packet: Packet) -> _Sent | None:
        if not is_content(packet):
            return None
        recent = islice(reversed(self._unanswered), _MAX_CANDIDATES)
        waiting = [sent for sent in recent if not (sent.ids and self._repeats_ids)]
        keys = packet.value if isinstance(packet.value, dict) else ()
        form = (read_call(packet).name, *islice(keys, _KEYS_OF_A_FORM))
        latest = waiting[0] if waiting and self._unasked[form] <= 0 else None
        found = next((sent for sent in waiting if is_named_after(packet, sent.name)), latest)
        if form in self._unasked or len(self._unasked) < _MAX_FORMS:
            self._unasked[form] += -1 if found else 1
        return found


def _ids(packet: Packet) -> set[str]:
    return set(map(str, possible_ids(packet).values()))
