"""The text format: source -> statements -> Model with a source map; and the formatter."""
