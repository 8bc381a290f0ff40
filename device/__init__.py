"""The program: command line, config, assembly, scheduler, control socket and console."""
