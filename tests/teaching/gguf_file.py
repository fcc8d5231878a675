"""SmolLM2 from the Hub as a file for llama.cpp, whose conda-forge package has no converter."""

from pathlib import Path

import gguf
import numpy as np
from gguf import TokenType
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from transformers import AutoConfig, AutoTokenizer


def write_gguf(name, path):
    folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    config, writer = AutoConfig.from_pretrained(folder), gguf.GGUFWriter(path, "llama")
    _add_sizes(writer, config)
    _add_tokenizer(writer, folder)
    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            values = values[_interleaved(len(values), config.head_dim)]
        stored = values.astype(np.float16) if values.ndim > 1 else values
        writer.add_tensor(renamed[key.removesuffix(".weight")] + ".weight", stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_sizes(writer, config):
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])


def _add_tokenizer(writer, folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids, special = range(len(tokenizer)), tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([TokenType.CONTROL if n in special else TokenType.NORMAL for n in ids])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)  # and the chat template


def _interleaved(rows, head_size):
    """In a head, transformers pairs row i with row i + half, and llama.cpp with row i + 1."""
    return np.arange(rows).reshape(-1, 2, head_size // 2).transpose(0, 2, 1).ravel()
