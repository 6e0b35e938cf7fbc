"""Writes the walk-through's synthetic log and its reviews into the working directory.

A model sends support tickets to a queue. Its score is honest, except that from November it does
far worse on long emails than it says.
"""

import csv
import random
from pathlib import Path

MONTHS = ["2026-10", "2026-11", "2026-12"]
TICKETS_A_MONTH = 12_000
QUEUES = ["billing", "delivery", "refunds", "technical"]
CHANNELS = ["app", "chat", "email", "phone", "web"]
LONG_TEXT = 200  # In words.
LOST_ACCURACY = 0.4
REVIEWED_SHARE = 0.5


def write(path: Path, rows: list[dict[str, object]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0].keys(), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main() -> None:
    draw = random.Random(1)
    reviews: list[dict[str, object]] = []
    for position, month in enumerate(MONTHS):
        tickets: list[dict[str, object]] = []
        for number in range(TICKETS_A_MONTH):
            ticket_id = f"T{position * TICKETS_A_MONTH + number + 1}"
            channel = draw.choice(CHANNELS)
            words = round(draw.lognormvariate(5.2, 0.6))
            queue, other_queue = draw.sample(QUEUES, 2)
            score = round(0.4 + 0.595 * draw.betavariate(2.6, 0.5), 3)
            tickets.append(
                {
                    "ticket_id": ticket_id,
                    "date": f"{month}-{1 + number * 30 // TICKETS_A_MONTH:02}",
                    "channel": channel,
                    "words": words,
                    "sent_to": queue,
                    "score": score,
                }
            )
            is_affected = position > 0 and channel == "email" and words >= LONG_TEXT
            is_right = draw.random() < score - LOST_ACCURACY * is_affected
            if draw.random() < REVIEWED_SHARE:
                true_queue = queue if is_right else other_queue
                reviews.append({"ticket_id": ticket_id, "belongs_in": true_queue})
        write(Path("tickets", f"{month}.csv"), tickets)
    write(Path("reviews.csv"), reviews)


if __name__ == "__main__":
    main()
