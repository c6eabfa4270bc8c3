"""Nexacro's datasets, in SSV, XML and JSON. docs/nexacro.md has the formats' limits."""

from har_to_tools.datasets.codec import as_text, decode, encode, text_of, unpacked
from har_to_tools.datasets.model import Payload
from har_to_tools.datasets.plain import fill, plain

# Stands for all three formats in a catalog. What travels is labelled as XML or plain text, whatever it is.
MEDIA = "application/x-nexacro-dataset"

__all__ = ["MEDIA", "Payload", "as_text", "decode", "encode", "fill", "plain", "text_of", "unpacked"]
