"""The commands. Each module here has `add_parser(subparsers)` and `run(args)`, and imports the
rest of the package with `lazy`, so that `--help` is instant."""
