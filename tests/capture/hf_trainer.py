"""An ordinary Hugging Face Trainer script: a tiny Llama, random tokens and gradient accumulation.

    torchrun --nproc-per-node 2 hf_trainer.py --output-dir out

It runs on GPUs if there are any. Each rank leaves its results in the folder.
"""

import argparse
import hashlib
import json
from pathlib import Path

import torch
import torch.distributed as dist
from transformers import (
    LlamaConfig,
    LlamaForCausalLM,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)


class CountCalls(TrainerCallback):
    """Asks the process group how many collectives it has made by the end of each step."""

    def __init__(self):
        self.counts = []

    def on_optimizer_step(self, args, state, control, **kwargs):
        self.counts.append(dist.group.WORLD._get_sequence_number_for_group())


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--output-dir", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=14)
    parser.add_argument("--accumulate", type=int, default=4)
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--fp16", action="store_true")
    options = parser.parse_args()

    set_seed(0)
    config = LlamaConfig(
        vocab_size=128,
        hidden_size=options.width,
        intermediate_size=2 * options.width,
        num_hidden_layers=1,
        num_attention_heads=2,
        attention_dropout=0.1,
    )
    model = LlamaForCausalLM(config)
    rows = torch.randint(config.vocab_size, (4096, 16))
    calls = CountCalls()
    arguments = TrainingArguments(
        output_dir=options.output_dir,
        max_steps=options.steps,
        per_device_train_batch_size=2,
        gradient_accumulation_steps=options.accumulate,
        learning_rate=1e-2,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        fp16=options.fp16,
        use_cpu=not torch.cuda.is_available(),
        ddp_backend="nccl" if torch.cuda.is_available() else "gloo",
        ddp_find_unused_parameters=False,
    )
    data = [{"input_ids": row, "labels": row} for row in rows]
    trainer = Trainer(model=model, args=arguments, train_dataset=data, callbacks=[calls])
    trainer.train()

    weights = torch.cat([parameter.detach().flatten() for parameter in model.parameters()])
    results = {
        "losses": [entry["loss"] for entry in trainer.state.log_history if "loss" in entry],
        "weights": hashlib.sha256(weights.cpu().numpy().tobytes()).hexdigest(),
        "parameters": weights.numel(),
        "calls": calls.counts,
    }
    options.output_dir.mkdir(parents=True, exist_ok=True)
    (options.output_dir / f"results-{dist.get_rank()}.json").write_text(json.dumps(results))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
