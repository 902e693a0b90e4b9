data:
  {format: masks, path: /d, resize: 20x24, crop: 16, flip: yes, test_fraction: 20%, ignore_label: -1,
   classes: {255: 1, 0: 0}}
model:
  input: [3, 16, 16]
  outputs: [mask, top]
  layers:
    - conv: {name: top, channels: 4, kernel: 3, pad: 1, batch_norm: true, activation: silu}
    - conv: {channels: 4, kernel: 3, stride: 2, pad: 1, flip: true,
             activation: {leaky_relu: {negative_slope: 0.1}}}
    - deconv: {name: up, channels: 4, kernel: 3, stride: 2, pad: 1, output_padding: 1}
    - upsample: {from: conv2, mode: bilinear, align_corners: true}
    - add: {from: [top, up, upsample1], activation: prelu}
    - global_max_pool
    - mul: [add1, global_max_pool1]
    - concat: [mul1, input]
    - dropout: {ratio: 25%}
    - clip: {name: mask, min: 0}
stages:
  - {iterations: 9, accumulate: 4, loss: match, freeze: "up*", test_every: 3, checkpoint_every: 5,
     display: 2, display_sparsity: 7,
     optimizer: {lr: 1e-4, lr_schedule: sigmoid, gamma: -0.5, step_size: 6, warmup_iter: 2,
                 warmup_lr: 1e-5, momentum: 90%, nesterov: true, clip_norm: 35,
                 multipliers: [{layers: "*", parameters: bias, lr_mult: 2, decay_mult: 0}]}}
#--set model.layers.1.conv.channels=4
