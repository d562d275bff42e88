"""Stated methods: one fixed parallel network, trained on one fixed sample."""
