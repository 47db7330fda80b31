"""Plumbing that every command shares: errors, files, processes, the cache and command-line options."""
