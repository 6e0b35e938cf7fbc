"""From a probability for each class to a decision: its predicted class and its confidence."""
