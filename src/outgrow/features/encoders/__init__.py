"""Pretrained networks that turn a text or an image into a vector."""
