"""A recording in the forms that other tools and papers take."""
