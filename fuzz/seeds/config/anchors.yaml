data: {format: images, path: ~/photos}
model: {from: net.prototxt, outputs: [a, b]}
stages:
  - &first {name: a, epochs: 1, optimizer: &sgd {lr: 0.1, momentum: 90%}}
  - {<<: *first, name: b, optimizer: {<<: [*sgd], lr_schedule: step, step_size: 5}}
#--set stages.b.sparsity={target: 80%}
