"""The map that all the robots of a site share."""
