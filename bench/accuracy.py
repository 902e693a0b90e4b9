"""What the recipes in configs/fashion lose against dense training, int8 and PyTorch's pruning.

Each figure is on Fashion-MNIST's test set, for three seeds from one dense checkpoint. With --write,
the tables go into docs/guides/recipes.md.
"""

import json
from statistics import mean

import numpy as np
import onnxruntime
import torch
import yaml
from torch.nn.utils import prune

from bench import fashion_mnist, torch_peer
from bench.checkpoints import state_after
from bench.page import table, write_section
from bench.racing import ROOT, espalier
from bench.recipes import SEEDS, Recipes, parse_arguments, percents


def prune_in_pytorch(recipes: Recipes, name: str, seed: int) -> float:
    """Global magnitude to 95%, with the layers, the ramp and the optimiser of a run of ours."""
    saved = recipes.folder / f"pytorch-{name}-{seed}.json"
    if saved.exists():
        return float(json.loads(saved.read_text()))
    config = recipes.folder / f"{name}-{seed}/config.yaml"
    (stage,) = espalier("run", config, "--dry-run")["stages"]
    factors = {step["iteration"]: step["sparsity"] for step in stage["steps"]}
    iterations = stage["iterations"]
    (settings,) = yaml.safe_load(config.read_text())["stages"]
    size = settings["batch"]
    ours = settings["optimizer"]

    torch.manual_seed(seed)
    network = torch_peer.reference_network()
    network.load_state_dict(state_after(recipes.dense, "dense"))
    weights = [
        (getattr(network, layer["name"]), "weight") for layer in stage["layers"] if layer["pruned"]
    ]
    optimizer = torch.optim.SGD(
        network.parameters(),
        float(ours["lr"]),
        momentum=float(ours["momentum"]),
        weight_decay=float(ours["weight_decay"]),
        nesterov=ours["nesterov"],
    )
    rates = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda i: 1 - i / iterations)
    images, labels = (torch.from_numpy(array) for array in fashion_mnist.load("train"))
    epoch = len(labels) // size
    order = torch.cat(
        [torch.randperm(len(labels))[: epoch * size] for _ in range(iterations // epoch)]
    )
    done = 0.0
    for i, batch in enumerate(order.view(-1, size)):
        if factors.get(i, 0) > done:
            # Its amount is a share of the weights that are left.
            prune.global_unstructured(
                weights, prune.L1Unstructured, amount=(factors[i] - done) / (1 - done)
            )
            done = factors[i]
        torch_peer.train_step(network, optimizer, images[batch], labels[batch])
        rates.step()

    images, labels = (torch.from_numpy(array) for array in fashion_mnist.load("t10k"))
    with torch.no_grad():
        guesses = torch.cat([network.eval()(part).argmax(1) for part in images.split(250)])
    zeros = torch.cat([layer.weight.flatten() == 0 for layer, _ in weights]).float().mean()
    if abs(zeros - 0.95) > 1e-3:
        raise SystemExit(f"PyTorch ended at {zeros:.4f} zeros")
    accuracy = int((guesses == labels).sum()) / len(labels)
    saved.write_text(json.dumps(accuracy))
    return accuracy


def pruning_table(recipes: Recipes) -> str:
    dense = recipes.accuracies("unpruned", "block4", "stages.prune.sparsity=null")
    results = [
        ("`block4.yaml`", recipes.accuracies("block4", "block4"), "0.6"),
        ("`sparse90.yaml`", recipes.accuracies("sparse90", "sparse90"), "1.0"),
    ]
    for label, name, recipe, changes in [
        (
            "`sparse90.yaml` with `target: 0.95`",
            "global95",
            "sparse90",
            ["stages.prune.sparsity.target=0.95"],
        ),
        ("`sparse95.yaml`", "sparse95", "sparse95", []),
    ]:
        results.append((label, recipes.accuracies(name, recipe, *changes), ""))
        theirs = [prune_in_pytorch(recipes, name, seed) for seed in SEEDS]
        results.append(("`torch.nn.utils.prune` to 95%, with that optimiser", theirs, ""))
    rows = [["no pruning", percents(dense), "", ""]]
    for label, accuracies, aim in results:
        lost = 100 * (mean(dense) - mean(accuracies))
        rows.append([label, percents(accuracies), f"{lost:.2f}", aim])
    return table(["recipe", "accuracy", "points lost", "aim"], rows)


def int8_row(recipes: Recipes, form: str, settings: str) -> list[str]:
    images, labels = fashion_mnist.load("t10k")
    np.save(recipes.folder / "x.npy", images)
    losses, peer_losses, agreements = [], [], []
    for seed in SEEDS:
        source = recipes.run("block4", "block4", seed)["export"]
        changes = [
            f"model.from={source['path']}",
            f"export={{quantize: int8, encoding: packed{settings}}}",
        ]
        name = f"int8-{form.replace(' ', '-').replace(',', '')}-{seed}"
        exported = recipes.finish(name, ROOT / "configs/fashion/int8.yaml", *changes)["export"]
        espalier(
            "infer",
            exported["path"],
            "--input",
            recipes.folder / "x.npy",
            "--output",
            recipes.folder / "y.npy",
        )
        ours = np.load(recipes.folder / "y.npy").argmax(1)
        peer = onnxruntime.InferenceSession(exported["path"])
        theirs = np.concatenate(
            [peer.run(None, {"input": part})[0] for part in np.split(images, 40)]
        ).argmax(1)
        losses.append(100 * (source["accuracy"] - exported["accuracy"]))
        peer_losses.append(100 * (source["accuracy"] - (theirs == labels).mean()))
        agreements.append((ours == theirs).mean())
    return [
        form,
        f"{mean(losses):.2f}",
        f"{mean(peer_losses):.2f}",
        f"{mean(agreements):.2%}",
        f"{exported['bytes']:,}",
    ]


def main() -> None:
    arguments = parse_arguments(__doc__)
    recipes = Recipes(arguments.folder)
    text = pruning_table(recipes)
    forms = {
        "per channel": "",
        "per tensor": ", per_channel: false",
        "per tensor, powers of two": ", per_channel: false, power_of_two: true",
    }
    heading = [
        "`block4.yaml` in int8",
        "more points lost",
        "in ONNX Runtime",
        "same class in both",
        "packed bytes",
    ]
    text += "\n" + table(heading, [int8_row(recipes, *form) for form in forms.items()])
    print(text)
    if arguments.write:
        write_section("accuracy", text, "guides/recipes")


if __name__ == "__main__":
    main()
