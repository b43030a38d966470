# Li and others' network, loss and readout, set up to learn within minutes on a CPU. See docs/papers.md.
encoder: {name: resnet, layers: 50, dilated: true, frozen_stages: 2, frozen_statistics: true}
pretrained: facebook/detr-resnet-50
decoder: {name: concat, skips: true}
head: {name: bins, bins: 200, nearest: 1, farthest: 28, hard_threshold: false}
losses:
  - {name: multinomial_logistic}
sizes: [[128, 96]]
quality_pixels: [12288, 12288, 12288]
augmentation: crop
steps: 200
batch: 8
checkpoint_steps: 200
learning_rate: 2.0e-3
encoder_learning_rate: 5.0e-5
layer_decay: 1
warmup_steps: 15
cooldown_share: 0.7
