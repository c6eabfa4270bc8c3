"""Chooses which messages of a socket the recording keeps."""

from collections import Counter

from har_to_tools.protocols.frames import possible_ids, read_call, split_frame

_FIRST_MESSAGES = 200
_SAMPLES_PER_NAME = 5
_RESPONSES_PER_SAMPLE = 3
_MAX_NAMES = 1_000
_MAX_MESSAGE_CHARS = 1 << 20
_MAX_CHARS = 8 << 20  # past this, only the first call of each name and its response are kept
_MAX_CHARS_WITH_FIRST_CALLS = 24 << 20


class SocketSampler:
    """Keeps the first messages of a socket, and after them a few calls of each name, with their responses."""

    def __init__(self) -> None:
        self._count = 0
        self._chars = 0
        self._samples: Counter[tuple[str, str]] = Counter()  # by namespace and name
        self._awaited: dict[str, tuple[int, bool]] = {}  # by id: the responses left, and whether it is a first call

    def keeps(self, data: str | bytes, *, is_sent: bool) -> bool:
        """Whether to record this message. Call it for each, in order."""
        if len(data) > _MAX_MESSAGE_CHARS or self._chars > _MAX_CHARS_WITH_FIRST_CALLS:
            return False
        is_early = self._count < _FIRST_MESSAGES and self._chars <= _MAX_CHARS
        is_sample = isinstance(data, str) and (
            self._is_call_sample(data, is_early) if is_sent else self._is_response(data)
        )
        if is_early or is_sample:
            self._count += 1
            self._chars += len(data)
        return is_early or is_sample

    def _is_call_sample(self, frame: str, is_early: bool) -> bool:
        is_sample = False
        for packet in split_frame(frame):
            key = (packet.namespace, read_call(packet).name or packet.kind)
            if key not in self._samples and len(self._samples) >= _MAX_NAMES:
                continue
            self._samples[key] += 1
            is_first = self._samples[key] == 1
            if is_early or is_first or (self._samples[key] <= _SAMPLES_PER_NAME and self._chars <= _MAX_CHARS):
                is_sample = True
                # A response with no id is one of the next few messages.
                for request_id in (*possible_ids(packet).values(), ""):
                    self._awaited[str(request_id)] = _RESPONSES_PER_SAMPLE, is_first
            elif not possible_ids(packet):
                self._awaited.pop("", None)
        return is_sample

    def _is_response(self, frame: str) -> bool:
        is_response = False
        for packet in split_frame(frame, is_sent=False):
            ids = [request_id for request_id in map(str, possible_ids(packet).values()) if request_id in self._awaited]
            request_id = ids[0] if ids else ""
            left, is_first = self._awaited.pop(request_id, (0, False))
            is_response |= left > 0 and (is_first or self._chars <= _MAX_CHARS)
            if left > 1:
                self._awaited[request_id] = left - 1, is_first
        return is_response
