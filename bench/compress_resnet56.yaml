# The recipe that compress chose for ResNet-56 in docs/reference/compress.md. Set data.path to
# CIFAR, and model.from to the checkpoint that cifar_source in refit.py makes.
seed: 1
data:
  format: folder
  path: CIFAR
  scale: 0.00392156862745098
  channels: rgb
  mean: [0.485, 0.456, 0.406]
  std: [0.229, 0.224, 0.225]
  flip: true
  salt_and_pepper:
    train: 0
    test: 0
  set_aside: 0.5
model:
  from: SOURCE.ckpt
  keep_zeros: true
stages:
  - name: "filters"
    refit: true
    checkpoint_every: 0
    display: 0
    sparsity:
      pattern: filters
      layers:
        "layer1.0.conv1": 0.5
        "layer1.1.conv1": 0.5
        "layer1.2.conv1": 0.5
        "layer1.3.conv1": 0.5
        "layer1.4.conv1": 0.5
        "layer1.5.conv1": 0.5
        "layer1.6.conv1": 0.5
        "layer1.7.conv1": 0.5
        "layer1.8.conv1": 0.5
        "layer2.0.conv1": 0.25
        "layer2.1.conv1": 0.75
        "layer2.2.conv1": 0.5
        "layer2.3.conv1": 0.5
        "layer2.4.conv1": 0.5
        "layer2.5.conv1": 0.5
        "layer2.6.conv1": 0.5
        "layer2.7.conv1": 0.5
        "layer2.8.conv1": 0.5
        "layer3.0.conv1": 0.125
        "layer3.1.conv1": 0.5
        "layer3.2.conv1": 0.5
        "layer3.3.conv1": 0.375
        "layer3.4.conv1": 0.375
        "layer3.5.conv1": 0.25
        "layer3.6.conv1": 0.375
        "layer3.7.conv1": 0.375
        "layer3.8.conv1": 0.625
      target: 0
      scope: global
      round_to: 8
      include: ["*"]
      exclude: []
  - name: "zeros"
    refit: true
    checkpoint_every: 0
    display: 0
    sparsity:
      pattern: 4x4
      layers:
        "layer1.0.conv1": 0.78
        "layer1.0.conv2": 0.62
        "layer1.1.conv1": 0.66
        "layer1.1.conv2": 0.62
        "layer1.2.conv1": 0.68
        "layer1.2.conv2": 0.64
        "layer1.3.conv1": 0.66
        "layer1.3.conv2": 0.66
        "layer1.4.conv1": 0.6
        "layer1.4.conv2": 0.7
        "layer1.5.conv1": 0.7
        "layer1.5.conv2": 0.68
        "layer1.6.conv1": 0.6
        "layer1.6.conv2": 0.68
        "layer1.7.conv1": 0.64
        "layer1.7.conv2": 0.64
        "layer1.8.conv1": 0.7
        "layer1.8.conv2": 0.64
        "layer2.0.conv2": 0.62
        "layer2.1.conv1": 0.64
        "layer2.1.conv2": 0.64
        "layer2.2.conv1": 0.62
        "layer2.2.conv2": 0.64
        "layer2.3.conv1": 0.62
        "layer2.3.conv2": 0.64
        "layer2.4.conv1": 0.66
        "layer2.4.conv2": 0.7
        "layer2.5.conv1": 0.64
        "layer2.5.conv2": 0.66
        "layer2.6.conv1": 0.66
        "layer2.6.conv2": 0.7
        "layer2.7.conv1": 0.68
        "layer2.7.conv2": 0.68
        "layer2.8.conv1": 0.66
        "layer2.8.conv2": 0.68
        "layer3.0.conv1": 0.6
        "layer3.0.conv2": 0.6
        "layer3.1.conv1": 0.62
        "layer3.1.conv2": 0.6
        "layer3.2.conv1": 0.6
        "layer3.2.conv2": 0.6
        "layer3.3.conv1": 0.6
        "layer3.4.conv1": 0.6
        "layer3.4.conv2": 0.6
        "layer3.5.conv1": 0.6
        "layer3.5.conv2": 0.6
        "layer3.6.conv1": 0.6
        "layer3.6.conv2": 0.68
        "layer3.7.conv1": 0.62
        "layer3.7.conv2": 0.7
        "layer3.8.conv1": 0.64
        "layer3.8.conv2": 0.7
      target: 0
      scope: global
      include: []
      exclude: []
  - name: "train3"
    refit: false
    iterations: 3490
    batch: 64
    accumulate: 1
    loss: cross_entropy
    quantize: none
    test_every: 3490
    display_sparsity: 0
    optimizer:
      lr: 0.03
      type: sgd
      lr_schedule: cosine
      warmup_iter: 0
      momentum: 0.9
      nesterov: false
      weight_decay: 0.0001
      regularization: l2
    distill:
      weight: 0.7
      temperature: 4
    checkpoint_every: 0
    display: 0
  - name: "train4"
    refit: false
    iterations: 14550
    batch: 64
    accumulate: 1
    loss: cross_entropy
    quantize: none
    test_every: 14550
    display_sparsity: 0
    optimizer:
      lr: 0.03
      type: sgd
      lr_schedule: cosine
      warmup_iter: 0
      momentum: 0.9
      nesterov: false
      weight_decay: 0.0001
      regularization: l2
    distill:
      weight: 0.7
      temperature: 4
    checkpoint_every: 0
    display: 0
export:
  encoding: dense
  quantize: int8
  per_channel: true
  power_of_two: false
  symmetric: false
  weight_bits: 7
  float_layers: true
  calibration_samples: 512
boards: [host]
timing:
  shapes: []
