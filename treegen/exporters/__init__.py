"""One module for each target: lower the model to plain values, then render."""
