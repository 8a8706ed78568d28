"""From scans to positions relative to earlier passes. It knows no labels."""
