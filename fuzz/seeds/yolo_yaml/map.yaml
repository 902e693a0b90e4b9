path: ../pets
train: [images/a, b.txt]
val: &v images/val
test: *v
kpt_shape: [2, 3]
names:
  0: cat
  1: dog
