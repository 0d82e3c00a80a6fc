"""Which inputs reach which nodes."""
