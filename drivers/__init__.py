"""The hardware, behind narrow protocols, and the few basics that every layer needs."""
