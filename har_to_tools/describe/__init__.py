"""Descriptions of operations, written by an LLM. This is optional: nothing else depends on it."""
