"""Presets for makers' drives, each written from the protocol that its maker publishes."""
