runtimes = declare_dependency(
  link_with: static_library(
    'runtimes',
    ['futex.c', 'linux.c', 'origin.c', 'sync.c', 'wait_kind.c'],
    dependencies: base,
  ),
  dependencies: base,
)
