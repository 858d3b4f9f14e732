"""Small models train through the back end as they do eagerly."""

import torch
from compiled import DEVICE, BackendTest, compiled, only_ours, randn, with_twin
from small_models import Experts, Llama, ResNet, ViT


def images():
    return randn(4, 3, 8, 8), torch.randint(5, (4,), device=DEVICE)


class Training(BackendTest):
    def train(self, model, batch):
        model, twin = with_twin(model)
        step = compiled(model)
        optimizers = [torch.optim.SGD(each.parameters(), 0.1) for each in (model, twin)]
        for _ in range(3):
            inputs = batch()
            losses = [step(*inputs), twin(*inputs)]
            self.assert_close(*losses)
            for loss, optimizer in zip(losses, optimizers):
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            self.assert_same_gradients(model, twin)
        self.assert_close(dict(model.named_buffers()), dict(twin.named_buffers()))
        self.assert_ours(graphs=2)

    def test_llama(self):
        self.train(Llama(), lambda: [torch.randint(32, (2, 8), device=DEVICE)])

    def test_resnet(self):
        self.train(ResNet(), images)

    def test_vit(self):
        self.train(ViT(), images)

    def test_either_graph_of_a_pair_may_be_inductors(self):
        for kind in ("forward", "backward"):
            for make, inputs in ((ResNet, images()), (Llama, [torch.randint(32, (2, 8), device=DEVICE)])):
                torch.compiler.reset()
                model, twin = with_twin(make())
                with only_ours(kind):
                    for each in (compiled(model), twin):
                        each(*inputs).backward()
                self.assert_same_gradients(model, twin)
                ours = [
                    graph["graph"] for graph in self.graphs()[-2:] if graph["launches"][0]["why"] != "a test says so"
                ]
                self.assertEqual([name.split()[0] for name in ours], [kind])

    def test_a_saved_tensor_lies_as_inductor_pads_it(self):
        model, twin = with_twin(torch.nn.Linear(4, 1100))
        x = randn(40, 4)
        with only_ours("forward"):
            compiled(lambda x: model(x).sin().sum(), disable_padding_cpu=False)(x).backward()
        twin(x).sin().sum().backward()
        self.assert_same_gradients(model, twin)
        self.assertIn("addmm__copy", self.graphs()[0]["launches"][1]["nodes"])

    def test_experts(self):
        self.train(Experts(), lambda: [randn(6, 8)])

    def test_a_compiled_optimizer_with_a_schedule(self):
        model, twin = with_twin(torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Linear(7, 3)))
        optimizers = [torch.optim.AdamW(each.parameters(), torch.tensor(0.1)) for each in (model, twin)]
        steps = [compiled(optimizers[0].step), optimizers[1].step]
        for rate in (0.1, 0.05, 0.01):
            x = randn(4, 5)
            for each, optimizer, step in zip((model, twin), optimizers, steps):
                optimizer.zero_grad()
                each(x).square().sum().backward()
                optimizer.param_groups[0]["lr"].fill_(rate)
                step()
        self.assert_close(model.state_dict(), twin.state_dict())
        self.assert_ours(graphs=1, but=("aten.", "prims.") if DEVICE == "cuda" else ())
