"""Runs the native code on worker threads, and reads its results."""
