"""Pretrained encoders in JAX, and the models that read text with them."""
