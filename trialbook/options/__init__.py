"""How an option is declared. The options themselves are the fields of `Settings`."""
