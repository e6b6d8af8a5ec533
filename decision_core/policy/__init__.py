"""The validated, frozen policy."""
