"""From a user's arrays to a result that can be saved."""
