"""The contracts of the kinds of component that this package defines."""
