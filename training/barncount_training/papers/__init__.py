"""The three papers' networks, losses and augmentation."""
