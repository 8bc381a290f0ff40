"""The diagnostic console: plain ASCII in 80 columns, with no shell behind it."""
