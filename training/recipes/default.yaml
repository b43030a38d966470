# The embedded model's network. docs/training.md explains each key.
encoder: {name: dinov2, frozen_blocks: 3}
pretrained: facebook/dinov2-small
decoder: {name: detail, widths: [128, 64, 32]}
head: {name: bins, bins: 64, nearest: 0.08, farthest: 120}
losses:
  - {name: log_error, weight: 1.0}
  - {name: nearest_obstacle, weight: 0.6}
  - {name: gradient_matching, weight: 1.0, rims: 8}
  - {name: bin_cross_entropy, weight: 0.1, temperature: 2}
  - {name: floor, weight: 0.6}
sizes: [[208, 160], [320, 240], [256, 192], [320, 240], [240, 144], [208, 160], [320, 240], [368, 208],
        [208, 160], [320, 240], [192, 256], [384, 288]]
quality_pixels: [34560, 76800, 110592]
max_range: 10
mount_share: 0.55
moved_share: 0.3
steps: 15000
batch: 6
checkpoint_steps: 400
learning_rate: 5.0e-4
encoder_learning_rate: 2.5e-5
cooldown_share: 0.7
