"""reports/report.html. Each module works out one section from a `Run`, and the templates lay the sections out."""
