"""Scheduled runs, with their history, publishing and status page."""
