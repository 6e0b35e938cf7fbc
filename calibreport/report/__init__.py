"""Draws and words the results, section by section. The markup is in templates/."""
