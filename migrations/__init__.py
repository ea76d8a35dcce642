"""Alembic revisions of the database schema, applied at start-up."""
