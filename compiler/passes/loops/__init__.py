"""Passes that make loops cheaper."""
