"""Makes tests/smollm2-completions.jsonl: real log-probabilities, in the shape of chat completions.

The model is HuggingFaceTB/SmolLM2-135M-Instruct (Apache 2.0). The prompts and their labels are
synthetic. Run it with torch and transformers, which calibreport itself does not need:

    python tools/make_completions.py

Each line has the `completion`, the `label`, the `field` that holds the answer (null for plain
text), and what an audit must find: `answer` and `joint`. That probability owes nothing to
calibreport's way of finding tokens. The answer's place is known from how the text was put together,
the tokenizer's own offsets give its tokens, and the model's loss on them gives the figure.
"""

import json
import math
import re
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
OUT = Path(__file__).parents[1] / "tests" / "smollm2-completions.jsonl"
CREATED = 1_796_083_200
IGNORED = -100  # The loss leaves out tokens with this target.

REVIEWS = {
    "The soup was wonderful.": "positive",
    "It broke on the first day.": "negative",
    "I would gladly come back.": "positive",
    "Nobody answered my calls.": "negative",
    "Not bad at all.": "positive",
    "Great, another delay.": "negative",
}
CAPITALS = {
    "France": "Paris",
    "Australia": "Canberra",
    "Iceland": "Reykjavík",
    "Burkina Faso": "Ouagadougou",
    "Colombia": "Bogotá",
    "Canada": "Ottawa",
}
SUMS = {"2 + 2": 4, "7 + 8": 15, "12 * 12": 144, "30 - 11": 19}
# The model is made to say these, because their characters are split over tokens or escaped.
SPELT = {"Japan": "東京", "Greece": "Αθήνα", "Moldova": "Chișinău"}


def cases():
    """The prompt, the field, the text before and after the answer, any forced answer, the label."""
    for review, label in REVIEWS.items():
        prompt = f"Is this review positive or negative? {review}"
        echo = '{"options":"positive or negative","sentiment":"'
        yield prompt, "sentiment", echo, '"}', None, label
    for country, city in CAPITALS.items():
        prompt = f"What is the capital of {country}? Give only its name."
        yield prompt, None, "", ".", None, city
        yield prompt, "capital.name", '```json\n{"capital": {"name": "', '"}}\n```', None, city
    for question, total in SUMS.items():
        yield f"What is {question}? Answer in JSON.", "total", '{"total": ', "}", None, total
    for country, city in SPELT.items():
        prompt = f"What do the people of {country} call their capital?"
        yield prompt, None, "", "", city, city
        yield prompt, "city", '{"año": 2026, "city": "', '"}', city, city
    yield "Name a city in Brazil.", "city", '{"city": "', '"}', "S\\u00e3o Paulo", "São Paulo"


def token_bytes(token):
    """A byte-level vocabulary writes each unprintable byte as a character from U+0100 on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return bytes(ord(sign) if ord(sign) < 256 else others[ord(sign) - 256] for sign in token)


def entry(tokenizer, number, logprob):
    spelling = token_bytes(tokenizer.convert_ids_to_tokens(int(number)))
    token = spelling.decode(errors="backslashreplace")
    return {"token": token, "logprob": round(float(logprob), 6), "bytes": list(spelling)}


def record(number, tokenizer, model, prompt, field, before, after, answer, label):
    turn = [{"role": "user", "content": prompt}]
    chat = tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
    if answer is None:
        start = tokenizer(chat + before, return_tensors="pt")
        written = model.generate(**start, max_new_tokens=7, do_sample=False)
        text = tokenizer.decode(written[0, start["input_ids"].shape[1] :])
        answer = re.match(r"\d+" if field == "total" else r"[\w ]*\w", text.strip())[0]

    content = before + answer + after
    # As vLLM does, the token that ends the turn is listed, though it is no part of the content.
    reply = tokenizer(content + tokenizer.eos_token, return_offsets_mapping=True)
    asked = tokenizer(chat)["input_ids"]
    spelling = [
        token if first < len(before + answer) and last > len(before) else IGNORED
        for token, (first, last) in zip(reply["input_ids"], reply["offset_mapping"], strict=True)
    ]
    targets = torch.tensor([[IGNORED] * len(asked) + spelling])
    output = model(torch.tensor([asked + reply["input_ids"]]), labels=targets)
    joint = math.exp(-float(output.loss) * int((targets != IGNORED).sum()))

    steps = output.logits[0, len(asked) - 1 : -1].log_softmax(-1)
    tokens = []
    for token, step in zip(reply["input_ids"], steps, strict=True):
        top = [entry(tokenizer, step.argmax(), step.max())]
        tokens.append(entry(tokenizer, token, step[token]) | {"top_logprobs": top})
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": content, "refusal": None},
        "logprobs": {"content": tokens, "refusal": None},
    }
    completion = {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": CREATED + number,
        "model": MODEL,
        "choices": [choice],
    }
    found = {"answer": json.loads(f'"{answer}"'), "joint": joint}
    return {"field": field, "label": label, **found, "completion": completion}


def main():
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    with torch.no_grad():
        records = [record(at, tokenizer, model, *case) for at, case in enumerate(cases())]
    lines = [json.dumps(one, ensure_ascii=False, separators=(",", ":")) for one in records]
    OUT.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
