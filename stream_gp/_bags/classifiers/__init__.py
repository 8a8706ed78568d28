"""The river estimators that join the geometry to Winnow."""
