"""The kind of component `encoder`: from a row's inputs to an embedding."""
