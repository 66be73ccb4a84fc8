"""The buffers, which store experience and draw batches from it."""
