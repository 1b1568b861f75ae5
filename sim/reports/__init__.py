"""What every report is made of: a page, figures and formatted tables."""
