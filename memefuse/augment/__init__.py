"""Altered views of pictures and texts. Each is seeded by its content, so it can be cached."""
