"""Backbones, augmentation and the training loop."""
