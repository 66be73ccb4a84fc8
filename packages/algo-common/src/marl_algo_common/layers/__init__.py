"""The torch modules that encoders and models are made of."""
