"""The remedies that `fusescope report` gives for some of the models, made as edits to their source."""

from __future__ import annotations

import importlib
import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

SDPA = "transformers.integrations.sdpa_attention"


def edit(module_name: str, function_name: str, replacements: dict[str, str]) -> None:
    """Gives a function the code that it would have after those edits to its text."""
    module = importlib.import_module(module_name)
    function = module
    for part in function_name.split("."):
        function = getattr(function, part)
    text = textwrap.dedent(inspect.getsource(function))
    for old, new in replacements.items():
        if old not in text:
            raise SystemExit(f"{module_name}.{function_name} no longer has `{old}`")
        text = text.replace(old, new)
    edited: dict[str, Callable[..., object]] = {}
    exec(compile(text, f"<edited {function_name}>", "exec"), vars(module), edited)  # noqa: S102
    setattr(function, "__code__", edited[function_name.split(".")[-1]].__code__)  # noqa: B010


def causal_attention() -> None:
    edit(
        SDPA,
        "sdpa_attention_forward",
        {"attn_mask=attention_mask": "attn_mask=None", "is_causal=is_causal": "is_causal=True"},
    )


def grouped_heads() -> None:
    repeat = "{0} = repeat_kv({0}, module.num_key_value_groups)"
    edit(
        SDPA,
        "sdpa_attention_forward",
        {repeat.format("key"): "sdpa_kwargs['enable_gqa'] = True", repeat.format("value"): "pass"},
    )


def no_mask() -> None:
    edit(SDPA, "sdpa_attention_forward", {"attn_mask=attention_mask": "attn_mask=None"})


def patches_by_matmul() -> None:
    patches = "x.unflatten(3, (-1, 16)).unflatten(2, (-1, 16)).permute(0, 2, 4, 1, 3, 5).flatten(3)"
    product = f"F.linear({patches}, self.proj.weight.flatten(1), self.proj.bias).permute(0, 3, 1, 2)"
    edit("timm.layers.patch_embed", "PatchEmbed.forward", {"self.proj(x)": product})


def sums_in_f32() -> None:
    source = "routed * weights.flatten()[order, None].to(x.dtype)"
    edit(
        "models.experts",
        "Experts.forward",
        {f"x.index_add(0, rows, {source})": f"x.float().index_add(0, rows, ({source}).float()).to(x.dtype)"},
    )


@dataclass
class Remedy:
    model: str
    kind: str  # of the finding that gives it
    apply: Callable[[], str | None]  # it may return a mode for torch.compile


REMEDIES = {
    "causal": Remedy("llama_train", "attention-mask", causal_attention),
    "grouped": Remedy("llama_train", "needless-copy", grouped_heads),
    "no-mask": Remedy("bert_infer", "attention-fallback", no_mask),
    "patches": Remedy("vit_train", "slow-kernel", patches_by_matmul),
    "f32-sums": Remedy("experts_infer", "slow-kernel", sums_in_f32),
    "cuda-graphs": Remedy("resnet_train", "host-bound", lambda: "reduce-overhead"),
}
