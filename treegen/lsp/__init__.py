"""The language server for `.tree` files. Only `server` needs pygls."""
