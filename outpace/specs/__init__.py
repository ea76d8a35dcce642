"""Requests and results: the one definition behind HTTP, the library and the docs."""
