"""Excel workbooks, whose sheets are tables."""
