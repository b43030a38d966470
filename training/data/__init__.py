"""From RGB-D sets to batches: sampling, augmentation and labels."""
