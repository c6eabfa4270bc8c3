"""What a recorder shares with the converter: requests, words, and masking."""

from har_to_tools import datasets
from har_to_tools.errors import printable
from har_to_tools.export.wiki import MARKER
from har_to_tools.files import replace_files
from har_to_tools.har.bodies import decode_body, is_json, is_textual, media_type
from har_to_tools.har.masking import Masker, is_secret_header, spellings
from har_to_tools.har.noise import is_asset_media, is_asset_path, is_tracker
from har_to_tools.har.request import SAFE_METHODS, Request, host_of, split_url
from har_to_tools.infer.fields import is_envelope_name, is_id_name, nouns
from har_to_tools.language import verbs
from har_to_tools.language.lexicon import is_common, is_prefix, is_reserved
from har_to_tools.language.sensitive import is_password_name, is_secret_name
from har_to_tools.language.words import is_plural, looks_like_identifier, split_words, wordset
from har_to_tools.privacy.scanning import Scanner
from har_to_tools.protocols import recognise
from har_to_tools.protocols.base import Message

__all__ = [
    "MARKER",
    "SAFE_METHODS",
    "Masker",
    "Message",
    "Request",
    "Scanner",
    "datasets",
    "decode_body",
    "host_of",
    "is_asset_media",
    "is_asset_path",
    "is_common",
    "is_envelope_name",
    "is_id_name",
    "is_json",
    "is_password_name",
    "is_plural",
    "is_prefix",
    "is_reserved",
    "is_secret_header",
    "is_secret_name",
    "is_textual",
    "is_tracker",
    "looks_like_identifier",
    "media_type",
    "nouns",
    "printable",
    "recognise",
    "replace_files",
    "spellings",
    "split_url",
    "split_words",
    "verbs",
    "wordset",
]
