"""Cells into typed columns, and answers into codes or numbers. A fit learns how, and the model keeps that."""
