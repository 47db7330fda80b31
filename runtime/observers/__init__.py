"""Observers of launches: the report, the trace, the race checker and the progress line."""
