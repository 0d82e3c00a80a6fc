"""A folder for each target, and what they share. `registry` lists them."""
