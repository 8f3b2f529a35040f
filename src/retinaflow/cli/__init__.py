"""The `retinaflow` command and its subcommands."""
