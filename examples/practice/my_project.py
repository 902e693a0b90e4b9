"""Stands in for your PyTorch project in docs/guides/pytorch.md.

Importing it draws pictures of red, green and blue squares into `pictures/CLASS/`, copies the
last to `photo.jpg`, and trains `model`, a small residual network, to tell them apart.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import datasets, models, transforms

random = np.random.default_rng(1)
for channel, name in enumerate(["red", "green", "blue"]):
    Path("pictures", name).mkdir(parents=True, exist_ok=True)
    for number in range(60):
        pixels = random.integers(0, 200, (*random.integers(60, 90, 2), 3), dtype=np.uint8)
        pixels[10:50, 10:50, channel] += 55
        Image.fromarray(pixels).save(f"pictures/{name}/{number}.jpg")
Image.fromarray(pixels).save("photo.jpg")

torch.manual_seed(1)
model = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1])
model.layer3 = model.layer4 = torch.nn.Identity()
model.fc = torch.nn.Linear(128, 3)
normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
prepare = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor(), normalise])
batches = torch.utils.data.DataLoader(datasets.ImageFolder("pictures", prepare), 16, shuffle=True)
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for _ in range(4):
    for x, y in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
