"""Frozen pretrained models that turn pictures and texts into vectors."""
