"""Other people's bytes as events, and back."""
