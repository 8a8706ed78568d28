"""Watches one model's predictions, labels and inputs for change."""
