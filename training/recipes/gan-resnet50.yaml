# Tan and others (2019). docs/papers.md lists what the paper leaves open, and what we chose.
encoder: {name: resnet, layers: 50, unit_pixels: true}
pretrained: microsoft/resnet-50
decoder: {name: transposed}
head: {name: log_depth}
losses:
  - {name: squared_error, weight: 10, linear: true}
  - {name: adversarial, weight: 1}
sizes: [[320, 240]]
quality_pixels: [76800, 76800, 76800]
augmentation: zoom
fill_holes: true
steps: 50000
batch: 8
checkpoint_steps: 250
optimizer: yellowfin
momentum: 0.9
weight_decay: 0
learning_rate: 0.001
encoder_learning_rate: 0.001
layer_decay: 1
max_gradient_norm: 0
warmup_steps: 0
cooldown_share: 0
