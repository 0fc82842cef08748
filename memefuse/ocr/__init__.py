"""Reads the text off images. Only `rapid` and `easy` import an OCR library, and only `reader` imports them."""
