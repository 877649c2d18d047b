jansson = dependency('jansson')

output = declare_dependency(
  link_with: static_library(
    'output',
    [
      'cells.c',
      'csv.c',
      'figures.c',
      'json.c',
      'screen.c',
      'text_memory.c',
      'text_summary.c',
      'text_table.c',
      'text_tree.c',
      'text_verdict.c',
    ],
    dependencies: [query, jansson],
  ),
  dependencies: [query, jansson],
)
