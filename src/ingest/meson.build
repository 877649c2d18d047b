ingest = declare_dependency(
  link_with: static_library(
    'ingest',
    [
      'address_space.c',
      'dictionary.c',
      'found_names.c',
      'ingest.c',
      'merge.c',
      'modules.c',
      'name_writer.c',
      'naming.c',
      'pauses.c',
      'stacks.c',
      'standing_waits.c',
      'system_calls.c',
      'tasks.c',
      'words.c',
    ],
    dependencies: [base, symbols, runtimes, recording, xxhash],
  ),
  dependencies: [base, symbols, runtimes, recording],
)
