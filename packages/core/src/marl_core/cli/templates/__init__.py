"""What `marl-core new` copies. The components are plain modules, so that they are linted too."""
