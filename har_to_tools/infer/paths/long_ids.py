"""Find the ids that contain slashes: the path of a file, and a resource name such as `projects/p1/jobs/nightly`."""

import re
from collections.abc import Collection
from itertools import accumulate

from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.occurrences import is_plural_name, request_shapes
from har_to_tools.infer.paths.segments import PARAMETER, split_segment
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.fields import is_envelope_name, is_id_name, singular_words
from har_to_tools.words.lexicon import has_only_common_words, is_api_prefix, is_reserved
from har_to_tools.words.splitting import looks_like_identifier, split_words, without_handler_suffix, wordset
from har_to_tools.words.verbs import READ_VERBS, WRITE_VERBS, verb_words, write_verb

# The last word of a field that may hold a path, and of a segment that a path may follow.
_PATH_FIELDS = wordset("path filepath pathname file filename dir directory folder prefix slug")
_FILE_STORES = wordset("file folder directory dir fs dav webdav blob raw tree content object storage download")
_EXTENSION = re.compile(r"\.([A-Za-z][A-Za-z\d]{0,4}|7z)$")
RESOURCE_NAME_FIELDS = ("name", "parent")
_RESOURCE_NAME = re.compile(r"(?:[a-z][A-Za-z]+/[^/\s]+/)+")
_MAX_NAME_LENGTH = 1024

Segments = tuple[str, ...]


class _Sample:
    """One request's path, cut at its slashes."""

    def __init__(self, endpoint: Endpoint, parts: list[str]) -> None:
        self.endpoint = endpoint
        self.parts = parts
        # For each part, the index of its first segment in the endpoint.
        self.offsets = [0, *accumulate(len(split_segment(part)) for part in parts)]
        self.fits = self.offsets[-1] == len(endpoint.segments)

    def prefix(self, start: int) -> tuple[str, Segments]:
        """The origin, and the template of the parts before `start`."""
        return self.endpoint.origin, self.endpoint.segments[: self.offsets[start]]


def mark_long_ids(endpoints: list[Endpoint]) -> dict[Endpoint, int]:
    """Make a parameter of each such id in the endpoints' segments. Return the index of each that is a file's path."""
    roots = (root for endpoint in endpoints for root in (*request_shapes(endpoint), *endpoint.successful_responses()))
    fields = [shape for root in roots for shape in root.all_shapes() if str in shape.types]
    indexes = _mark_file_paths(endpoints, [field for field in fields if _may_hold_path(field.name)])
    _mark_resource_ids(endpoints, [field for field in fields if field.name in RESOURCE_NAME_FIELDS])
    return indexes


def _mark_file_paths(endpoints: list[Endpoint], fields: list[Shape]) -> dict[Endpoint, int]:
    """Replace each file path in the endpoints' segments with one parameter, and return the index of that parameter."""
    listed: set[str] = set()
    nested: set[str] = set()  # those whose field shows that they have any depth, unlike `acme/billing`
    for field in fields:
        texts = _texts_of(field)
        if "/" not in "".join(texts):
            continue
        paths = {text.strip("/") for text in texts}
        listed |= paths
        if _is_path_field(field.name) or len({path.count("/") for path in paths}) > 1:
            nested |= paths
    named_by_path = [endpoint for endpoint in endpoints if not endpoint.call.path_names]
    top_folders: dict[tuple[str, Segments], set[str]] = {}  # by the prefix that paths follow
    for endpoint in named_by_path:
        for request, _, _ in endpoint.kept_requests:
            parts = list(filter(None, request.segments))
            if (start := _find_path_start(parts, listed, nested)) and (sample := _Sample(endpoint, parts)).fits:
                top_folders.setdefault(sample.prefix(start), set()).add(parts[start])
    if not top_folders:
        return {}

    # A path of one part shows no start, but it may show an end.
    listed.update(text for field in fields for text in _texts_of(field) if "/" not in text)
    indexes = {}
    for endpoint in named_by_path:
        samples = (_Sample(endpoint, list(filter(None, request.segments))) for request, _, _ in endpoint.kept_requests)
        endpoint_samples = [sample for sample in samples if sample.fits]
        for sample in endpoint_samples:
            start = next((start for start in range(len(sample.parts)) if sample.prefix(start) in top_folders), 0)
            if start and (end := _find_path_end(sample, start, listed, top_folders[sample.prefix(start)])):
                values = ["/".join(other.parts[start:end]) for other in endpoint_samples]
                indexes[endpoint] = sample.offsets[start]
                _replace_with_parameter(endpoint, sample.offsets[start], sample.offsets[end], values)
                break
    return indexes


def _listed_end(parts: list[str], start: int, listed: Collection[str]) -> int:
    """The end of the longest listed path that begins at `start`. Zero if there is none."""
    return next((end for end in range(len(parts), start, -1) if "/".join(parts[start:end]) in listed), 0)


def _find_path_start(parts: list[str], listed: Collection[str], nested: Collection[str]) -> int:
    """The index of the part at which a path of several parts begins. Zero if the request shows none."""
    for start in range(1, len(parts) - 1) if listed else ():
        end = _listed_end(parts, start, listed)
        if end - start < 2 or is_api_prefix(parts[start]):
            continue
        # A menu lists paths too, but those are routes: `/system/user`.
        path, before = "/".join(parts[start:end]), parts[start - 1]
        is_record = path in nested and is_plural_name(before) and not is_api_prefix(before)
        may_be_route = is_reserved(parts[end - 1]) or (not _is_file_store(before) and has_only_common_words(path))
        if _is_file_name(parts[end - 1]) or ((_is_file_store(before) or is_record) and not may_be_route):
            return start
    # Nothing listed it, so its form must show it: `/files/hr/2024/plan.pdf`, but not `/files/17/versions/plan.pdf`.
    if not parts or not _is_file_name(parts[-1]):
        return 0
    start = next((start for start in range(len(parts) - 1, 0, -1) if _is_file_store(parts[start - 1])), 0)
    if not start or start == len(parts) - 1:
        return 0
    first = parts[start]
    is_collection = is_plural_name(first) and has_only_common_words(first) and looks_like_identifier(parts[start + 1])
    return 0 if is_collection or is_reserved(first) or is_api_prefix(first) or looks_like_identifier(first) else start


def _find_path_end(sample: _Sample, start: int, listed: Collection[str], top_folders: set[str]) -> int:
    """The end of the path that begins at `start`, where paths are known to begin. Zero if something else is there."""
    parts = sample.parts
    end = _listed_end(parts, start, listed)
    if is_reserved(parts[start]) and parts[start] not in top_folders and end - start < 2:
        return 0
    file_end = next((index + 1 for index in range(len(parts) - 1, start - 1, -1) if _is_file_name(parts[index])), 0)
    if not file_end and len(parts) - start > 1 and _EXTENSION.search(parts[-1]) and not is_reserved(parts[-1]):
        file_end = len(parts)  # here, even `.json` or `.php` ends the name of a file
    if end or file_end:
        return max(end, file_end)
    if parts[start] not in top_folders:
        return 0
    end = start + 1
    while end < len(parts) and not is_reserved(parts[end]) and not write_verb(verb_words(parts[end])):
        end += 1
    return end


@name_cache
def _may_hold_path(field: str) -> bool:
    return _is_path_field(field) or is_id_name(field) or is_envelope_name(field) or is_plural_name(field)


def _is_path_field(field: str) -> bool:
    return not _PATH_FIELDS.isdisjoint(singular_words(field)[-1:])


def _is_file_store(part: str) -> bool:
    return not _FILE_STORES.isdisjoint(singular_words(part)[-1:])


def _is_file_name(part: str) -> bool:
    """Whether it has an extension, other than that of a handler or a method: `list.do`, `user.get`."""
    match = _EXTENSION.search(part)
    if not match or without_handler_suffix(part) != part:
        return False
    extension = match[1].lower()
    return extension not in READ_VERBS and extension not in WRITE_VERBS


def _mark_resource_ids(endpoints: list[Endpoint], fields: list[Shape]) -> None:
    """Make a parameter of each id that a resource name has after its collection, as in Google's APIs."""
    pairs = {pair for field in fields for name in _texts_of(field) if "/" in name for pair in split_resource_name(name)}
    for endpoint in endpoints if pairs else ():
        for index in range(1, len(endpoint.segments) - endpoint.call.path_names):
            collection, value = endpoint.segments[index - 1 : index + 1]
            if (collection, value) in pairs:
                _replace_with_parameter(endpoint, index, index + 1, [value])


def split_resource_name(name: str) -> list[tuple[str, str]]:
    """The collections and ids in `projects/p1/jobs/nightly`. Empty for any other text, such as `acme/billing`."""
    if len(name) > _MAX_NAME_LENGTH or not _RESOURCE_NAME.fullmatch(f"{name}/"):
        return []
    parts = name.split("/")
    pairs = list(zip(parts[::2], parts[1::2], strict=True))
    for collection, value in pairs:
        if not is_plural_name(collection) or not all(map(is_word, split_words(collection))):
            return []
        if len(pairs) == 1 and is_reserved(value):  # the name of a route or a permission: `users/delete`
            return []
    return pairs


def _texts_of(field: Shape) -> list[str]:
    return [value for value in field.values if isinstance(value, str)]


def _replace_with_parameter(endpoint: Endpoint, start: int, end: int, values: list[str]) -> None:
    """Replace the endpoint's segments from `start` to `end` with one parameter that had these values."""
    endpoint.segments = (*endpoint.segments[:start], PARAMETER, *endpoint.segments[end:])
    endpoint.path_values = {
        index if index < start else index - (end - start - 1): kept
        for index, kept in endpoint.path_values.items()
        if not start <= index < end
    }
    endpoint.path_values[start] = dict.fromkeys(values)
