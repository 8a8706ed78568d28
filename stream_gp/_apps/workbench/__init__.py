"""Scores a model on a feed, through the pipeline that the service runs."""
