site_name: clearfringe
site_description: From noisy fringe images to a surface with error bars.
strict: true
use_directory_urls: false  # so that the built site opens from a folder, with no server

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # load nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options: { returns_multiple_items: false, returns_named_value: false, warn_missing_types: false }
            heading_level: 3
            inherited_members: [plot]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - First steps: index.md
  - Conventions and terms: conventions.md
  - Guides:
      - A scanner: guide-scanner.md
      - An interferometer: guide-interferometer.md
      - One frame, and changes: guide-one-frame.md
      - Training: guide-training.md
      - public-captures.md
      - troubleshooting.md
  - Reference:
      - commands.md
      - python.md
      - api.md
      - files.md
      - report.md
      - sequences.md
      - rigs.md
      - calibration.md
      - tolerances.md
      - optics.md
      - other-instruments.md
      - batches.md
      - live.md
      - training.md
  - How far to trust it:
      - sigma.md
      - limits.md
      - random-jobs.md
      - model-card.md
      - papers.md
      - performance.md
      - architecture.md
