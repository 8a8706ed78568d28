"""A tracked site: where its robots are, and which landmarks they are at."""
