"""What the audit lacks, and the claims that it must therefore withhold."""
