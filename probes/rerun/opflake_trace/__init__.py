"""Runs a failed test again with its ops in view, and measures each. opflake itself chooses the culprit."""
