"""A model of speech."""

from __future__ import annotations

from models.case import Case, case, model, rand, tokens


@model
def whisper_infer(small: bool) -> Case:
    """1-d convolutions, an encoder over 1,500 frames, and a decoder with cross-attention."""
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    d, layers, b, frames, length = (48, 1, 1, 20, 6) if small else (768, 3, 8, 1500, 128)
    config = WhisperConfig(
        d_model=d,
        encoder_layers=layers,
        decoder_layers=layers,
        encoder_attention_heads=12,
        decoder_attention_heads=12,
        encoder_ffn_dim=4 * d,
        decoder_ffn_dim=4 * d,
        max_source_positions=frames,
        use_cache=False,
    )
    net = WhisperForConditionalGeneration(config)
    sound, ids = rand(b, config.num_mel_bins, 2 * frames), tokens(config.vocab_size, b, length)
    return case(net, lambda net, sound, ids: net(sound, decoder_input_ids=ids).logits, sound, ids)
