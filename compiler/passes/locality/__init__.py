"""Passes that turn shared and global accesses into local ones, or into communication with neighbors."""
