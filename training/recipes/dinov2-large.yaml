# The default network on DINOv2 Large: a teacher, for training on a GPU. See docs/training.md.
encoder: {name: dinov2, width: 1024, blocks: 24, frozen_blocks: 6}
pretrained: facebook/dinov2-large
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
moved_share: 0.5
steps: 6000
batch: 24
checkpoint_steps: 400
optimizer: muon
learning_rate: 7.0e-4
encoder_learning_rate: 5.0e-5
cooldown_share: 0.7
layer_decay: 0.92
