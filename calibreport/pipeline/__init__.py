"""From parameters to a report folder: papermill, nbconvert, the PDF and the index."""
