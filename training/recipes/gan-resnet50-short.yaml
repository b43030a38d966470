# Tan and others' networks and losses, set up to learn within minutes on a CPU. See docs/papers.md.
encoder: {name: resnet, layers: 50, unit_pixels: true, frozen_stages: 2, frozen_statistics: true}
pretrained: facebook/detr-resnet-50
decoder: {name: transposed}
head: {name: log_depth}
losses:
  - {name: squared_error, weight: 70}  # Tan's 10, if in metres: at 2.7 m, log errors are 2.7 times smaller
  - {name: adversarial, weight: 1}
sizes: [[128, 96]]
quality_pixels: [12288, 12288, 12288]
augmentation: crop
fill_holes: true
steps: 300
batch: 8
checkpoint_steps: 300
learning_rate: 1.0e-3
encoder_learning_rate: 5.0e-5
layer_decay: 1
warmup_steps: 15
cooldown_share: 0.7
