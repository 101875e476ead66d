"""Columns to numbers: tables, text, images, and the answers of teachers and gold."""
