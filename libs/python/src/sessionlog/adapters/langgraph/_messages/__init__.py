"""Stores each message of a thread once, whichever values and writes hold it."""
