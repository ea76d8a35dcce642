"""The HTTP API: its routes, access control and error replies."""
