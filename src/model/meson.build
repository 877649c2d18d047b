model = declare_dependency(
  link_with: static_library(
    'model',
    [
      'ballot.c',
      'code.c',
      'cpus.c',
      'listings.c',
      'names.c',
      'objects.c',
      'pools.c',
      'profile.c',
      'stacks.c',
      'states.c',
      'tally.c',
      'weights.c',
    ],
    dependencies: [recording, runtimes],
  ),
  dependencies: [recording, runtimes],
)
