site_name: marl-core
strict: true
use_directory_urls: false
hooks: [docsite/hooks.py]
watch: [README.md, CHANGELOG.md, packages]

theme:
  name: material
  font: false # the site asks no other host for anything
  features: [content.code.copy, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            filters: ["!^_"]
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/gymnasium-task.md
      - tutorials/team.md
      - tutorials/network.md
      - tutorials/mesh.md
      - tutorials/stops.md
  - Guides:
      - guides/other-libraries.md
      - guides/training.md
      - guides/own-environments.md
      - guides/experiments.md
      - guides/parallel.md
      - guides/parts.md
      - guides/plugins.md
      - guides/meshes.md
      - guides/routing.md
      - guides/architecture.md
  - Methods:
      - methods/off-policy.md
      - methods/ppo.md
      - methods/qmix.md
      - methods/qsim.md
      - methods/ace.md
      - methods/asmr.md
      - methods/pomo.md
      - methods/comaddpg.md
  - Reference: # the hooks add the generated pages
      - reference/runs.md
      - reference/afem.md
      - reference/cvrp.md
      - reference/battle.md
      - reference/smax.md
      - reference/wireless.md
  - Project:
      - results.md
      - contributing.md
      - changelog.md
