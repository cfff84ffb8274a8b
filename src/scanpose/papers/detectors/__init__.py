"""Faster R-CNN, Mask R-CNN and RetinaNet, trained on a site's renders."""
