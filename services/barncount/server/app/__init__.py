"""Putting the services together: one to a process, or all of them on one machine."""
