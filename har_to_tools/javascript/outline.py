"""Finds a script's strings and pairs of braces without parsing it, in a small part of the time that parsing takes."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

Span = tuple[int, int]  # the offsets of the first byte, and of the one after the last

_TEMPLATE_TEXT = rb"(?:[^`\\$]++|\\.|\$(?!\{))*+"
_TOKEN = re.compile(
    rb"""[^"'`/{}]*+(?:
        (?P<open>\{) | (?P<close>\})
      | (?P<string>"(?:[^"\\\n]++|\\\r?.)*+" | '(?:[^'\\\n]++|\\\r?.)*+' | `%s`)
      | (?P<template>`) | (?P<comment>//[^\r\n]*+ | /\*.*?\*/) | (?P<slash>/(?!\*)) | (?P<end>\Z)
    )"""
    % _TEMPLATE_TEXT,
    re.S | re.X,
)
_TEMPLATE_PART = re.compile(_TEMPLATE_TEXT + rb"(?:(`)|\$\{)", re.S)
_REGEX_REST = re.compile(rb"(?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\])++/[a-z]*+")
_KEYWORD_AT_END = re.compile(rb"(?<![\w$.])(?:return|typeof|case|in|of|instanceof|void|throw|else|do|yield|await)\Z")
_LONGEST_KEYWORD = len("instanceof")
_ENDS_OPERAND = re.compile(rb"""[\w$\]"'`/\x80-\xff]|(?<=\+)\+|(?<=-)-|(?<=\d)\.""")
_REGEX_USE = re.compile(rb"\.(?:test|exec)\(")
_MAX_STATEMENT_REGEX = 2_000
_MIN_BRACED_BYTES = 40  # less is parsed faster along with what is around it than on its own


class Spans:
    """Parts of a source that may be nested, in the order of their starts."""

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self.starts, self.ends = array("I"), array("I")
        for start, end in spans:
            self.starts.append(start)
            self.ends.append(end)

    def outermost(self, start: int, end: int) -> Iterator[Span]:
        """Yield the spans that start in this range, without those that are inside another."""
        index = bisect_left(self.starts, start)
        while index < len(self.starts) and self.starts[index] < end:
            yield self.starts[index], self.ends[index]
            index = bisect_left(self.starts, self.ends[index], index + 1)

    def last_before(self, offset: int) -> Span:
        """Return the last span that starts before `offset`, or an empty one."""
        index = bisect_right(self.starts, offset - 1)
        return (self.starts[index - 1], self.ends[index - 1]) if index else (0, 0)


def read_outline(source: bytes) -> tuple[Spans, Spans] | None:
    """Return the string and template literals, and the large pairs of braces. None if quotes or braces do not pair."""
    literals, braces = Spans(), []
    starts, ends = literals.starts, literals.ends
    unclosed: list[int] = []  # the offset of a brace, or for the `${` of a template its inverted index
    position = comment_end = code_end = 0
    while token := _TOKEN.match(source, position):
        kind, position = token.lastgroup, token.end()
        if kind == "string":
            starts.append(token.start(kind))
            ends.append(position)
        elif kind == "open":
            unclosed.append(position - 1)
        elif kind == "close" and not unclosed:
            break
        elif kind == "close" and unclosed[-1] >= 0:
            if position - (start := unclosed.pop()) >= _MIN_BRACED_BYTES:
                braces.append((start, position))
        elif kind in ("close", "template"):
            if kind == "template":
                unclosed.append(~len(starts))
                starts.append(position - 1)
                ends.append(position)
            if not (part := _TEMPLATE_PART.match(source, position)):
                break
            position = part.end()
            if part[1]:
                ends[~unclosed.pop()] = position
        elif kind in ("comment", "slash"):
            before = _skip_space_back(source, token.start(kind))
            before = code_end if before <= comment_end else before
            if kind == "comment":
                code_end, comment_end = before, position
            else:
                position = _skip_regex(source, before, position)
        else:
            return None if unclosed else (literals, Spans(sorted(braces)))
    return None


def _skip_space_back(source: bytes, offset: int) -> int:
    while offset and source[offset - 1] in b" \t\r\n":
        offset -= 1
    return offset


def _skip_regex(source: bytes, code_end: int, position: int) -> int:
    """Return the end of the regular expression that the slash before `position` starts, or `position` if it divides.

    `code_end` is the end of the code before the slash.
    """
    if source.endswith((b")", b"}"), 0, code_end):  # only a parser knows whether that ends a statement or an operand
        regex = _REGEX_REST.match(source, position, position + _MAX_STATEMENT_REGEX)
        return regex.end() if regex and _REGEX_USE.match(source, regex.end()) else position
    follows_operand = code_end and _ENDS_OPERAND.match(source, code_end - 1)
    if follows_operand and not _KEYWORD_AT_END.search(source, max(code_end - _LONGEST_KEYWORD, 0), code_end):
        return position
    regex = _REGEX_REST.match(source, position)
    return regex.end() if regex else len(source)
