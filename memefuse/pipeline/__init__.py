"""What the DVC stages share: their settings, and the files that they hand each other."""
