ingest = declare_dependency(
  link_with: static_library(
    'ingest',
    [
      'address_space.c',
      'dictionary.c',
      'ingest.c',
      'merge.c',
      'modules.c',
      'name_writer.c',
      'naming.c',
      'pauses.c',
      'stacks.c',
      'system_calls.c',
      'tasks.c',
      'words.c',
    ],
    dependencies: [base, symbols, runtimes, recording, xxhash],
  ),
  dependencies: [base, symbols, runtimes, recording],
)
