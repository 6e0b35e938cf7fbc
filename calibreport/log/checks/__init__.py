"""Questions that only the whole log can raise: was it read as its author meant it?"""
