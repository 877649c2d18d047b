runtimes = declare_dependency(
  link_with: static_library('runtimes', ['linux.c', 'origin.c'], dependencies: base),
  dependencies: base,
)
