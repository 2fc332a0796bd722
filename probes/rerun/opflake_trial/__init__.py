"""Runs one test under control, and measures what it compares."""
