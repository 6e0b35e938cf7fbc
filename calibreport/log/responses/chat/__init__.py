"""OpenAI-style chat completions, whose tokens give the confidence in their answer."""
