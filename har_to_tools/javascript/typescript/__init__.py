"""Reads the types of calls from an app's TypeScript, as its source maps hold it."""
