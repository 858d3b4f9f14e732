# ---- Attention. Each function says whether PyTorch took the call. ----

import torch


def _cudnn_takes(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: torch.Tensor | None, causal: bool
) -> bool:
    grouped = query.shape[1] != key.shape[1] or query.shape[1] != value.shape[1]
    return query.is_cuda and bool(
        torch.backends.cuda.can_use_cudnn_attention(
            torch.backends.cuda.SDPAParams(query, key, value, mask, 0.0, causal, grouped)
        )
    )


def _attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    out: torch.Tensor,
    log_sum_exp: torch.Tensor | None,
    scale: float,
    causal: bool,
) -> bool:
    if not _cudnn_takes(query, key, value, mask, causal):
        return False
    results = torch.ops.aten._scaled_dot_product_cudnn_attention(
        query, key, value, mask, log_sum_exp is not None, 0.0, causal, scale=scale
    )
    out.copy_(results[0])
    if log_sum_exp is not None:
        # The plan has 0 for a row whose keys are all hidden.
        torch.nan_to_num(results[1].view(log_sum_exp.shape), torch.nan, torch.inf, 0.0, out=log_sum_exp)
    return True


def _attention_backward(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    out: torch.Tensor,
    log_sum_exp: torch.Tensor,
    scale: float,
    causal: bool,
    grad_out: torch.Tensor,
    *gradients: torch.Tensor | None,
) -> bool:
    with torch.enable_grad():  # its backward takes fewer forms
        if not _cudnn_takes(query.detach().requires_grad_(), key, value, mask, causal):
            return False
    unused_seed = query.new_empty((), dtype=torch.int64)
    saved = (query, key, value, out, log_sum_exp.unsqueeze(-1), unused_seed, unused_seed, mask)
    results = torch.ops.aten._scaled_dot_product_cudnn_attention_backward(
        grad_out, *saved, None, None, query.shape[2], key.shape[2], 0.0, causal, scale=scale
    )
    for gradient, result in zip(gradients, results):
        if gradient is not None:
            gradient.copy_(result)
    return True
