"""From the user's files to two tables keyed by id: the content and the labels."""
