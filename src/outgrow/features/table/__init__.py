"""The user's table: reading its cells, typing its columns, and choosing those that may serve as features."""
