"""Files and frames -> typed columns."""
