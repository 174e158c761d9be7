"""Accuracy and robustness on labelled recordings."""
