"""Sun glare on the sea: foreseen, recognised, learned and planned around."""
