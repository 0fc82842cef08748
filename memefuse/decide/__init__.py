"""From the voters' scores to an answer: calibration, fusion, thresholds and adjustment. NumPy only."""
